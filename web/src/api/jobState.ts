import { type Job, JobState } from "../gen/muster/v1/job_pb";
import { formatDuration, toMillis } from "../ui/format";

export function hasEnded({ state }: Pick<Job, "state">): boolean {
  return state === JobState.SUCCEEDED || state === JobState.FAILED || state === JobState.CANCELLED;
}

/** The time on nodes, over all attempts. Empty if none has started. */
export function runTime(job: Job, now: number): string {
  const spans = job.attempts.flatMap(({ startTime, endTime }) => {
    const end = endTime ? toMillis(endTime) : !hasEnded(job) && now;
    return startTime && end ? end - toMillis(startTime) : [];
  });
  return spans.length > 0 ? formatDuration(spans.reduce((sum, span) => sum + span) / 1000) : "";
}
