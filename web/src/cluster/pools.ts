import { create } from "@bufbuild/protobuf";
import { type Node, NodeSchema, NodeState } from "../gen/muster/v1/node_pb";
import { type Pool, PoolMachine_State } from "../gen/muster/v1/pool_service_pb";
import type { Tone } from "../ui/Badge";
import { formatBytes, formatDuration, plural, toSeconds } from "../ui/format";

const DEFAULT_IDLE_SECONDS = 120;
// What a node is taken to have until one has said, as in common/base/job_bounds.h.
const AMPLE_CPUS = 1024;
const AMPLE_MEMORY_BYTES = 32n << 40n;

export function machinesIn(pool: Pool, state: PoolMachine_State) {
  return pool.machines.filter((machine) => machine.state === state);
}

export function statusOf(pool: Pool): [label: string, tone: Tone] {
  if (pool.error) return ["Failing", "bad"];
  if (pool.removing) return ["Removing", "warn"];
  if (machinesIn(pool, PoolMachine_State.STARTING).length > 0) return ["Scaling up", "info"];
  if (pool.machines.length > pool.nodes) return ["Scaling down", "info"];
  return pool.nodes > 0 ? ["Ready", "good"] : ["Standing by", "neutral"];
}

/** What one of its nodes has, as far as that is known. */
export function shapeOf({ fakeGpus, typicalNode }: Pool): string {
  const { gpus, cpus, memoryBytes } = typicalNode ?? create(NodeSchema);
  const [gpu] = gpus;
  const memory = gpu?.memoryBytes ? ` ${formatBytes(gpu.memoryBytes)}` : "";
  const real = gpu ? `${gpus.length} × ${gpu.model || "GPU"}${memory}` : "no GPUs";
  return [
    fakeGpus > 0 ? plural(fakeGpus, "fake GPU") : real,
    cpus > 0 && plural(cpus, "CPU"),
    memoryBytes > 0n && formatBytes(memoryBytes),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The nodes that it may yet start. */
export function possibleNodes({ name, nodes, maxNodes, removing, typicalNode }: Pool): Node[] {
  if (removing || !typicalNode) return [];
  return Array.from({ length: maxNodes - nodes }, (_, index) => ({
    ...typicalNode,
    name: `${name}+${nodes + index}`,
    state: NodeState.READY,
    cpus: typicalNode.cpus || AMPLE_CPUS,
    memoryBytes: typicalNode.memoryBytes || AMPLE_MEMORY_BYTES,
  }));
}

export function idleTimeOf({ idle }: Pool): string {
  return formatDuration(idle ? toSeconds(idle) : DEFAULT_IDLE_SECONDS);
}
