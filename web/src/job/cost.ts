import { hasEnded } from "../api/jobState";
import { type Job, JobState } from "../gen/muster/v1/job_pb";
import { formatAmount, formatPrice } from "../ui/format";

/** `cost 1.20 so far, 3.60 an hour, at most 7.20`. Empty for a job without a price. */
export function describeCost(job: Job): string {
  if (!job.cost) return "";
  const { hourly, atMost, spent } = job.cost;
  const ended = hasEnded(job);
  // A waiting job is priced on the dearest pool that could run it.
  const bound = job.state === JobState.QUEUED ? "up to " : "";
  const parts = [
    spent > 0 && formatAmount(spent) + (ended ? " in all" : " so far"),
    hourly > 0 && `${bound}${formatPrice(hourly)} an hour${job.elements ? " each" : ""}`,
    !ended && atMost && `at most ${formatAmount(atMost)}`,
  ].filter(Boolean);
  return parts.length > 0 ? `cost ${parts.join(", ")}` : "";
}
