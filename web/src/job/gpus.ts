// How many GPUs a job has. An elastic one asks for a range, and each attempt has its own size.
import type { Attempt, Job } from "../gen/muster/v1/job_pb";
import { formatCount } from "../ui/format";

export const isElastic = ({ spec }: Job) => Boolean(spec?.maxGpus);

export const sizeOf = ({ tasks }: Attempt) => tasks.reduce((sum, { gpus }) => sum + gpus.length, 0);

/** "2", or for an elastic job "2-8", and "4 of 2-8" while it runs. Empty if it asks for none. */
export function describeGpuCount({ spec, attempts }: Job): string {
  if (!spec?.gpus) return "";
  if (!spec.maxGpus) return formatCount(spec.gpus);
  const range = `${formatCount(spec.gpus)}-${formatCount(spec.maxGpus)}`;
  const last = attempts.at(-1);
  return last && !last.endTime ? `${formatCount(sizeOf(last))} of ${range}` : range;
}
