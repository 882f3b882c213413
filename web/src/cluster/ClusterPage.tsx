import { allPages, api } from "../api/clients";
import { useLive } from "../api/useLive";
import type { Queue } from "../gen/muster/v1/sharing_service_pb";
import { formatCount, plural } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Nodes } from "./Nodes";
import { QueuesTable } from "./QueuesTable";
import { UseHistory } from "./UseHistory";
import "./ClusterPage.css";

async function readQueues(signal: AbortSignal): Promise<Queue[]> {
  const pages = await allPages((pageToken) =>
    api.sharing.listQueues({ pageSize: 1000, pageToken }, { signal }),
  );
  return pages.flatMap((page) => page.queues);
}

/** A queue that is tied to no labels counts every node, which spares us reading them all. */
function untied(queues: readonly Queue[]): Queue | undefined {
  return queues.find((queue) => Object.keys(queue.nodeLabels).length === 0);
}

function Totals({ queues }: { queues: readonly Queue[] }) {
  const sum = (valueOf: (queue: Queue) => number | bigint) =>
    queues.reduce((total, queue) => total + Number(valueOf(queue)), 0);
  const whole = untied(queues);
  const waitingGpus = sum((queue) => queue.waitingGpus);
  const totals: [label: string, count: number | undefined, aside?: string | false][] = [
    ["GPUs in use", sum((queue) => queue.usedGpus), whole && `of ${formatCount(whole.nodeGpus)}`],
    ["Jobs running", sum((queue) => queue.runningJobs)],
    [
      "Jobs waiting",
      sum((queue) => queue.waitingJobs),
      waitingGpus > 0 && `for ${plural(waitingGpus, "GPU")}`,
    ],
    ["Nodes", whole?.nodes],
  ];
  return (
    <dl class="totals">
      {totals.map(
        ([label, count, aside]) =>
          count !== undefined && (
            <div key={label} class="card">
              <dt class="muted">{label}</dt>
              <dd class="num">
                <strong>{formatCount(count)}</strong> <span class="muted">{aside}</span>
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function ClusterPage() {
  useTitle("Cluster");
  const live = useLive(readQueues, []);
  return (
    <>
      <PageHeader title="Cluster" />
      <Loaded live={live}>
        {(queues) => (
          <div class="stack cluster">
            <Totals queues={queues} />
            <div class="cluster-overview">
              <Section title="Queues">
                <QueuesTable queues={queues} />
              </Section>
              <UseHistory clusterGpus={untied(queues)?.nodeGpus} />
            </div>
            <Nodes />
          </div>
        )}
      </Loaded>
    </>
  );
}
