import { paths } from "../app/paths";
import type { Queue } from "../gen/muster/v1/sharing_service_pb";
import { formatCount, plural } from "../ui/format";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";

const LEGEND = [
  ["share-own", "within the guarantee"],
  ["share-borrowed", "borrowed"],
  ["share-guarantee", "guarantee"],
  ["share-room", "up to the ceiling"],
];

/** Use within the guarantee, and borrowed beyond it, on a bar that is `scale` GPUs long. */
function ShareBar({ queue, scale }: { queue: Queue; scale: number }) {
  const { usedGpus, guaranteedGpus, maxGpus } = queue;
  const own = Math.min(usedGpus, guaranteedGpus);
  const share = (gpus: number) => `${(100 * Math.min(gpus, scale)) / scale}%`;
  const words = `${plural(own, "GPU")} within the guarantee, ${formatCount(usedGpus - own)} borrowed`;
  return (
    <div class="share-bar" role="img" aria-label={words} title={words}>
      <span class="share-room" style={{ width: share(maxGpus ?? scale) }} />
      <span class="share-borrowed" style={{ width: share(usedGpus) }} />
      <span class="share-own" style={{ width: share(own) }} />
      <span class="share-guarantee" style={{ left: share(guaranteedGpus) }} />
    </div>
  );
}

function Guarantee({ queue }: { queue: Queue }) {
  if (queue.gpus !== undefined) return <>{formatCount(queue.gpus)}</>;
  return (
    <span
      class="muted"
      title="It shares, with the other queues that have none, what the guarantees leave"
    >
      ({formatCount(queue.guaranteedGpus)})
    </span>
  );
}

export function QueuesTable({ queues }: { queues: readonly Queue[] }) {
  const scale = queues.reduce(
    (most, queue) => Math.max(most, queue.nodeGpus, queue.guaranteedGpus, queue.usedGpus),
    1,
  );
  const columns: Column<Queue>[] = [
    {
      key: "name",
      header: "Queue",
      cell: (queue) => (
        <a href={paths.jobs({ queue: queue.name, state: "active" })}>
          <UserText>{queue.name}</UserText>
        </a>
      ),
    },
    {
      key: "share",
      header: "GPUs",
      class: "share-column",
      cell: (queue) => <ShareBar queue={queue} scale={scale} />,
    },
    { key: "used", header: "In use", class: "num", cell: (queue) => formatCount(queue.usedGpus) },
    { key: "own", header: "Guarantee", class: "num", cell: (queue) => <Guarantee queue={queue} /> },
    {
      key: "ceiling",
      header: "Ceiling",
      class: "num wide-only",
      cell: (queue) => queue.maxGpus ?? <span class="muted">none</span>,
    },
    {
      key: "waiting",
      header: "Waiting",
      class: "num",
      cell: (queue) => (
        <a
          href={paths.jobs({ queue: queue.name, state: "queued" })}
          title={`${plural(queue.waitingJobs, "job")}, for ${plural(queue.waitingGpus, "GPU")}`}
        >
          {formatCount(queue.waitingGpus)}
        </a>
      ),
    },
  ];
  return (
    <>
      <Table
        label="Queues"
        class="queues"
        columns={columns}
        rows={queues}
        rowKey={(queue) => queue.name}
      />
      <small class="row muted share-legend">
        {LEGEND.map(([swatch, meaning]) => (
          <span key={swatch}>
            <i class={swatch} /> {meaning}
          </span>
        ))}
      </small>
    </>
  );
}
