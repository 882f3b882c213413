import { type Pool, PoolMachine_State } from "../gen/muster/v1/pool_service_pb";
import type { Tone } from "../ui/Badge";
import { formatBytes, formatDuration, plural, toSeconds } from "../ui/format";

const DEFAULT_IDLE_SECONDS = 120;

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
export function shapeOf(pool: Pool): string {
  const { gpus, fakeGpus, gpuModel, gpuMemoryBytes, cpus, memoryBytes } = pool;
  const memory = gpuMemoryBytes > 0n ? ` ${formatBytes(gpuMemoryBytes)}` : "";
  const real = gpus > 0 ? `${gpus} × ${gpuModel || "GPU"}${memory}` : "no GPUs";
  return [
    fakeGpus > 0 ? plural(fakeGpus, "fake GPU") : real,
    cpus > 0 && plural(cpus, "CPU"),
    memoryBytes > 0n && formatBytes(memoryBytes),
  ]
    .filter(Boolean)
    .join(" · ");
}

export function idleTimeOf({ idle }: Pool): string {
  return formatDuration(idle ? toSeconds(idle) : DEFAULT_IDLE_SECONDS);
}
