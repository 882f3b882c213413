import { type Job, JobState, Reason } from "../gen/muster/v1/job_pb";
import type { StackGroup, StackGroup_Frame } from "../gen/muster/v1/job_service_pb";
import { sentence } from "../ui/format";

/** Stacks are taken before a job is stopped for these. */
const LIMITS = [Reason.HUNG, Reason.TIME_LIMIT];

export function mayHaveStacks({ state, reasonCode, attempts }: Job): boolean {
  return attempts.length > 0 && (state === JobState.RUNNING || LIMITS.includes(reasonCode));
}

/** "0-2, 5" */
function rankRanges(ranks: number[]): string {
  const ranges: [first: number, last: number][] = [];
  for (const rank of ranks) {
    const range = ranges.at(-1);
    if (range?.[1] === rank - 1) range[1] = rank;
    else ranges.push([rank, rank]);
  }
  return ranges.map(([first, last]) => (last > first ? `${first}-${last}` : first)).join(", ");
}

/** The scheduler's title only counts the ranks, if they are more than two. */
export function describeGroup({ title, ranks }: StackGroup): string {
  return sentence(ranks.length > 2 ? `${title} (${rankRanges(ranks)})` : title);
}

/** Without the folder of the environment, which is the same in every line. */
export function describeFrame({ function: name, file, line }: StackGroup_Frame): string {
  return `${name} (${file.split("-packages/").at(-1)}${line > 0 ? `:${line}` : ""})`;
}
