import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { paths, withQuery } from "../app/paths";
import { type Job, JobState, Reason } from "../gen/muster/v1/job_pb";
import type { ExplainJobResponse } from "../gen/muster/v1/job_service_pb";
import { Excerpt } from "../logs/Excerpt";
import type { Tone } from "../ui/Badge";
import { Command } from "../ui/Command";
import { formatTime, plural, sentence, toMillis } from "../ui/format";
import { UserText } from "../ui/Text";
import { chosenAttempt } from "./AttemptPicker";
import { chosenRank } from "./Logs";
import { repeatsWandbLink } from "./wandb";

const TONES: Partial<Record<JobState, Tone>> = {
  [JobState.QUEUED]: "warn",
  [JobState.FAILED]: "bad",
};

const REASON_TONES: Partial<Record<Reason, Tone>> = {
  [Reason.STALLED]: "warn",
  [Reason.RESIZED]: "info",
};

function PlaceInLine({ why }: { why: ExplainJobResponse }) {
  const { jobsAhead, firstAhead, estimatedStartTime } = why;
  if (jobsAhead === 0n && !estimatedStartTime) return null;
  return (
    <p class="row">
      {estimatedStartTime && (
        <span>Estimated start: {formatTime(toMillis(estimatedStartTime))}.</span>
      )}
      {jobsAhead > 0n && <span>{plural(jobsAhead, "job")} ahead:</span>}
      {firstAhead.map((id) => (
        <a key={String(id)} href={paths.job(id)}>
          #{String(id)}
        </a>
      ))}
    </p>
  );
}

/** The overview of a failed job begins with a log, which may be the very one at fault. */
function logFollows(job: Job, why: ExplainJobResponse): boolean {
  const attempt = chosenAttempt(job.attempts);
  return (
    job.state === JobState.FAILED &&
    why.id === job.id &&
    attempt?.number === why.attempt &&
    chosenRank(attempt) === (why.rank ?? 0)
  );
}

function LastLines({ why }: { why: ExplainJobResponse }) {
  const rank = String(why.rank ?? 0);
  return (
    <>
      <Excerpt bytes={why.lastLines} />
      <a href={withQuery(paths.job(why.id, "logs"), { attempt: String(why.attempt), rank })}>
        The whole log of rank {rank}
      </a>
    </>
  );
}

/** Why a job waits, stalls or ended. A job that is doing well needs no words. */
export function Explanation({ job }: { job: Job }) {
  const { id, state } = job;
  const { data } = useLive(
    (signal) => api.jobs.explainJob({ id }, { signal }),
    [id, state, job.reasonCode],
    {
      refresh: hasEnded(job) ? "never" : "revision",
    },
  );
  const why = data?.state === state ? data : undefined;
  const summary = why?.summary || job.reason;
  const details = why?.details.filter((detail) => !repeatsWandbLink(detail, job)) ?? [];
  const well = [JobState.STARTING, JobState.RUNNING, JobState.SUCCEEDED].includes(state);
  const stalled = job.reasonCode === Reason.STALLED;
  // A schedule's own card says more.
  if (job.reasonCode === Reason.WAITING_FOR_SCHEDULE) return null;
  if (!summary || (well && !stalled && details.length === 0)) return null;
  return (
    <div class={`card job-why tone-${REASON_TONES[job.reasonCode] ?? TONES[state] ?? "neutral"}`}>
      <strong>
        <UserText wrap>{sentence(summary)}</UserText>
      </strong>
      {why && (
        <>
          {details.length > 0 && <UserText wrap>{details.join("\n")}</UserText>}
          <PlaceInLine why={why} />
          {why.lastLines.length > 0 && !logFollows(job, why) && <LastLines why={why} />}
          {why.remedy && (
            <div class="row">
              <span>What may help:</span>
              <Command>{why.remedy}</Command>
            </div>
          )}
        </>
      )}
    </div>
  );
}
