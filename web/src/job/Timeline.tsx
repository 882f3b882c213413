import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { useState } from "preact/hooks";
import { paths, withQuery } from "../app/paths";
import { type Attempt, type Job, Reason, type Task } from "../gen/muster/v1/job_pb";
import type { Tone } from "../ui/Badge";
import { formatDuration, formatTime, plural, sentence, toMillis } from "../ui/format";
import { useNow } from "../ui/hooks";
import { UserText } from "../ui/Text";
import { isElastic, sizeOf } from "./gpus";
import { repeatsWandbLink } from "./wandb";
import "./Timeline.css";

const FIRST_ATTEMPTS_SHOWN = 4;
const MOST_TASKS_SHOWN = 8;
/** Ends that are not the job's fault. */
const INTERRUPTIONS = [Reason.PREEMPTED, Reason.EVICTED, Reason.HELD, Reason.ASKED_TO_RESUME];

function toneOf({ endTime, reasonCode }: Attempt): Tone {
  if (!endTime || reasonCode === Reason.RESIZED) return "info";
  if (reasonCode === Reason.COMPLETED) return "good";
  if (reasonCode === Reason.CANCELLED || reasonCode === Reason.STOPPED_EARLY) return "neutral";
  return INTERRUPTIONS.includes(reasonCode) ? "warn" : "bad";
}

function describeGrant({ gpus, gpuShare, cpus }: Task): string {
  if (gpus.length === 0) return plural(cpus, "CPU");
  const share = gpuShare < 1 ? `${gpuShare} of ` : "";
  const indices = gpus.map(({ index }) => index).join(", ");
  const models = [...new Set(gpus.map(({ model }) => model))].join(", ");
  return `${share}GPU ${indices} (${models})`;
}

interface EntryProps {
  job: Job;
  attempt: Attempt;
  now: number;
}

/** The attempt's wait, start and run, on a bar that stands for the job's whole life. */
function Phases({ job, attempt, now }: EntryProps) {
  const millis = (time: Timestamp | undefined) => (time ? toMillis(time) : now);
  const [begin, end] = [millis(job.submitTime), millis(job.endTime)];
  const queued = job.attempts[attempt.number - 2]?.endTime ?? job.submitTime;
  const phases = [
    { name: "waiting", from: queued, to: attempt.placeTime },
    { name: "starting", from: attempt.placeTime, to: attempt.startTime ?? attempt.endTime },
    { name: "running", from: attempt.startTime, to: attempt.endTime },
  ].flatMap(({ name, from, to }) => (from ? { name, from: millis(from), to: millis(to) } : []));
  const percent = (span: number) => `${(100 * span) / Math.max(1, end - begin)}%`;
  return (
    <>
      <div class="attempt-bar" aria-hidden="true">
        {phases.map(({ name, from, to }) => (
          <span
            key={name}
            data-phase={name}
            title={`${name} from ${formatTime(from)}`}
            style={{ left: percent(from - begin), width: percent(Math.max(0, to - from)) }}
          />
        ))}
      </div>
      <small class="muted num">
        {phases
          .map(({ name, from, to }) => `${formatDuration((to - from) / 1000)} ${name}`)
          .join(" · ")}
      </small>
    </>
  );
}

function Entry({ job, attempt, now }: EntryProps) {
  const { number, tasks, resumedFrom, restored } = attempt;
  const remarks = [
    resumedFrom
      ? `resumed from checkpoint ${resumedFrom.name}`
      : restored && "started with its saved files",
    attempt.reason,
    attempt.incomplete && "a node was lost before the last of its logs and outputs were stored",
    ...new Set(tasks.flatMap(({ notes }) => notes).filter((note) => !repeatsWandbLink(note, job))),
  ].flatMap((remark) => (remark ? sentence(remark) : []));
  return (
    <li class={`attempt tone-${toneOf(attempt)}`}>
      <div class="attempt-title">
        <h3>Attempt {number}</h3>
        {attempt.placeTime && (
          <small class="muted">{formatTime(toMillis(attempt.placeTime))}</small>
        )}
        {!job.restricted && (
          <a href={withQuery(paths.job(job.id, "logs"), { attempt: String(number) })}>Log</a>
        )}
      </div>
      <Phases job={job} attempt={attempt} now={now} />
      {isElastic(job) && <span>On {plural(sizeOf(attempt), "GPU")}</span>}
      {tasks.slice(0, MOST_TASKS_SHOWN).map((task) => (
        <UserText key={task.node}>{`${task.node}: ${describeGrant(task)}`}</UserText>
      ))}
      {tasks.length > MOST_TASKS_SHOWN && (
        <span class="muted">and {plural(tasks.length - MOST_TASKS_SHOWN, "more node")}</span>
      )}
      {remarks.length > 0 && (
        <span class="muted">
          <UserText wrap>{remarks.join("\n")}</UserText>
        </span>
      )}
    </li>
  );
}

/** A job's attempts, newest first. */
export function Timeline({ job }: { job: Job }) {
  const now = useNow();
  const [count, setCount] = useState(FIRST_ATTEMPTS_SHOWN);
  if (job.attempts.length === 0)
    return <p class="muted">{job.endTime ? "It never started." : "No attempt has started yet."}</p>;
  return (
    <>
      <ol class="attempts" aria-label="Attempts">
        {job.attempts
          .slice(-count)
          .reverse()
          .map((attempt) => (
            <Entry key={attempt.number} job={job} attempt={attempt} now={now} />
          ))}
      </ol>
      {job.attempts.length > count && (
        <button type="button" class="button quiet" onClick={() => setCount(count * 5)}>
          Show earlier attempts
        </button>
      )}
    </>
  );
}
