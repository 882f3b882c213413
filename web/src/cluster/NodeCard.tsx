import { paths } from "../app/paths";
import type { Holding } from "../gen/muster/v1/cluster_service_pb";
import { type Gpu, type Node, NodeState } from "../gen/muster/v1/node_pb";
import { Badge, type Tone } from "../ui/Badge";
import { formatBytes, formatCount, formatPercent } from "../ui/format";
import { UserText } from "../ui/Text";
import "./NodeCard.css";

const STATES: Record<NodeState, [label: string, tone: Tone]> = {
  [NodeState.UNSPECIFIED]: ["Unknown", "neutral"],
  [NodeState.READY]: ["Ready", "good"],
  [NodeState.OFFLINE]: ["Offline", "warn"],
  [NodeState.LOST]: ["Lost", "bad"],
  [NodeState.DRAINING]: ["Draining", "warn"],
  [NodeState.DRAINED]: ["Drained", "neutral"],
  [NodeState.SET_ASIDE]: ["Set aside", "bad"],
};

// A node may run hundreds of small jobs.
const MAX_JOBS_WITHOUT_GPUS = 4;

/** A fake GPU has no memory. */
const kindOf = ({ model, memoryBytes }: Gpu) =>
  memoryBytes > 0n ? `${model} ${formatBytes(memoryBytes)}` : model;

function Meter({ label, fraction }: { label: string; fraction: number }) {
  const percent = Math.round(100 * Math.min(Math.max(fraction || 0, 0), 1));
  return (
    <span class="meter" role="meter" aria-label={label} aria-valuenow={percent}>
      <span style={{ width: `${percent}%` }} />
    </span>
  );
}

function Holder({ holding }: { holding: Holding }) {
  const shared = holding.gpus.length > 0 && holding.gpuShare < 1;
  return (
    <span class="holder">
      <a href={paths.job(holding.job)}>
        <span class="num muted">{String(holding.job)}</span>
        <UserText>{holding.jobName}</UserText>
      </a>
      <small class="muted">
        <UserText>{`${shared ? `${formatCount(holding.gpuShare)} · ` : ""}${holding.owner} · ${holding.queue}`}</UserText>
      </small>
    </span>
  );
}

interface NodeProps {
  node: Node;
  holdings: readonly Holding[];
}

function GpuLine({ node, holdings, gpu }: NodeProps & { gpu: Gpu }) {
  const isThis = ({ index }: { index: number }) => index === gpu.index;
  const holders = holdings.filter((holding) => holding.gpus.some(isThis));
  const blocked = node.blockedGpus.find(isThis);
  // Jobs that share a GPU have the same readings: those of the whole device.
  const reading = holders
    .flatMap((holding) => holding.gpus.filter(isThis))
    .find(({ utilization }) => utilization !== undefined);
  const tone = blocked ? "warn" : holders.length > 0 ? "info" : "neutral";
  return (
    <li aria-label={`GPU ${gpu.index}`}>
      <span class={`gpu-index num tone-${tone}`} title={kindOf(gpu)}>
        {gpu.index}
      </span>
      <span class="gpu-holders">
        {holders.map((holding) => (
          <Holder key={String(holding.job)} holding={holding} />
        ))}
        {blocked && (
          <span class="gpu-blocked">
            <UserText wrap>{blocked.reason}</UserText>
          </span>
        )}
        {!blocked && holders.length === 0 && (
          <span class="muted">{node.state === NodeState.READY ? "free" : "not given out"}</span>
        )}
      </span>
      {reading?.utilization !== undefined && (
        <small class="gpu-reading num muted">
          {reading.memoryBytes !== undefined && <span>{formatBytes(reading.memoryBytes)}</span>}
          <Meter label="Busy" fraction={reading.utilization} />
          <span class="gpu-busy">{formatPercent(reading.utilization)}</span>
        </small>
      )}
    </li>
  );
}

function Hardware({ node }: { node: Node }) {
  const counts = new Map<string, number>();
  for (const gpu of node.gpus) {
    const kind = kindOf(gpu);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  const words = [
    ...Array.from(counts, ([kind, count]) => `${count} × ${kind}`),
    ...Object.entries(node.labels)
      .map(([key, value]) => `${key}=${value}`)
      .sort(),
    ...node.runtimes,
  ];
  return (
    <small class="muted">
      <UserText wrap>{words.join(" · ") || "No GPUs"}</UserText>
    </small>
  );
}

export function NodeCard({ node, holdings }: NodeProps) {
  const [state, tone] = STATES[node.state];
  const usedCpus = node.cpus - node.freeCpus;
  const usedMemory = Number(node.memoryBytes - node.freeMemoryBytes);
  const withoutGpus = holdings.filter((holding) => holding.gpus.length === 0);
  const unnamed = withoutGpus.length - MAX_JOBS_WITHOUT_GPUS;
  return (
    <article class="card node" aria-label={node.name}>
      <header>
        <h3>
          <UserText>{node.name}</UserText>
        </h3>
        <Badge tone={tone}>{state}</Badge>
        <Hardware node={node} />
      </header>
      {node.reason && <UserText wrap>{node.reason}</UserText>}
      <ul>
        {node.gpus.map((gpu) => (
          <GpuLine key={gpu.index} node={node} holdings={holdings} gpu={gpu} />
        ))}
        {withoutGpus.length > 0 && (
          <li aria-label="Jobs without GPUs">
            <span class="gpu-index cpu tone-info">CPU</span>
            <span class="gpu-holders">
              {withoutGpus.slice(0, MAX_JOBS_WITHOUT_GPUS).map((holding) => (
                <Holder key={String(holding.job)} holding={holding} />
              ))}
              {unnamed > 0 && <small class="muted">and {formatCount(unnamed)} more</small>}
            </span>
          </li>
        )}
      </ul>
      <footer class="num muted">
        <small>
          {formatCount(usedCpus)} of {formatCount(node.cpus)} CPUs
          <Meter label="CPUs held" fraction={usedCpus / node.cpus} />
        </small>
        <small>
          {formatBytes(usedMemory)} of {formatBytes(node.memoryBytes)}
          <Meter label="Memory held" fraction={usedMemory / Number(node.memoryBytes)} />
        </small>
      </footer>
    </article>
  );
}
