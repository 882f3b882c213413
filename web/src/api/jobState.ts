import { type Job, JobState } from "../gen/muster/v1/job_pb";

export function hasEnded({ state }: Pick<Job, "state">): boolean {
  return state === JobState.SUCCEEDED || state === JobState.FAILED || state === JobState.CANCELLED;
}
