import type { Duration } from "@bufbuild/protobuf/wkt";
import { describeGoal } from "../experiments/goal";
import type { JobSpec } from "../gen/muster/v1/job_pb";
import type { Sweep, Sweep_Parameter } from "../gen/muster/v1/sweep_pb";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatTime,
  toMillis,
  toSeconds,
} from "../ui/format";

/** The value is empty for an option that was not given. */
type Described = [name: string, value: string][];

const count = (value: number) => (value ? formatCount(value) : "");
const size = (bytes: bigint) => (bytes ? formatBytes(bytes) : "");
const span = (duration?: Duration) => (duration ? formatDuration(toSeconds(duration)) : "");
const yes = (on: boolean) => (on ? "yes" : "");

export function describeOptions(spec: JobSpec): Described {
  const labels = Object.entries(spec.nodeLabels).map(([key, value]) => `${key}=${value}`);
  return [
    ["Queue", spec.queue],
    ["Private", yes(spec.private)],
    ["Priority", count(spec.priority)],
    ["Preemptible", yes(spec.preemptible)],
    ["GPUs", formatCount(spec.gpus)],
    ["GPU model", spec.gpuModel],
    ["Least GPU memory", size(spec.gpuMemoryBytes)],
    ["Nodes", count(spec.nodes)],
    ["A process for each GPU", yes(spec.ddp)],
    ["Processes on each node", count(spec.procsPerNode)],
    ["TensorFlow workers", yes(spec.tensorflow)],
    ["CPUs on each node", count(spec.cpus)],
    ["Memory on each node", size(spec.memoryBytes)],
    ["Ports on each node", count(spec.ports)],
    ["Exclusive", yes(spec.exclusive)],
    ["Node labels", labels.join(", ")],
    ["Only on", spec.onlyNodes.join(", ")],
    ["Never on", spec.avoidNodes.join(", ")],
    ["Not before", spec.beginTime ? formatTime(toMillis(spec.beginTime)) : ""],
    ["Time limit", span(spec.timeLimit)],
    ["Hang timeout", span(spec.hangTimeout)],
    ["Grace", span(spec.grace)],
    ["Retries", count(spec.retries)],
    ["No retry on status", spec.noRetryOn.join(", ")],
    ["Never requeued", yes(spec.noRequeue)],
    ["Starts over each time", yes(spec.startOver)],
    ["Secrets", spec.secrets.join(", ")],
    ["Secrets of this job alone", spec.ownSecretNames.toSorted().join(", ")],
    ["Waits for jobs of its name", yes(spec.singleton)],
    ["Interactive", yes(spec.interactive)],
    ["Array", spec.sweep ? "" : spec.array],
  ];
}

function describeValues({ choices, range }: Sweep_Parameter): string {
  if (!range) return choices.join(", ");
  return `${range.min} to ${range.max}${range.integer ? ", whole" : ""}${range.log ? ", log scale" : ""}`;
}

export function describeSweep(sweep: Sweep): Described {
  return [
    ["Goal", sweep.metric && describeGoal(sweep)],
    ...sweep.parameters.map((each): [string, string] => [each.name, describeValues(each)]),
    ["Most trials", count(sweep.maxTrials)],
    ["Most at once", count(sweep.maxConcurrent)],
    ["Longest time", span(sweep.maxTime)],
    ["Early stopping", yes(sweep.earlyStopping !== undefined)],
  ];
}
