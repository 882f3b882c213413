import type { ComponentChildren } from "preact";
import { type ArrayProgress, type Job, JobState, Reason } from "../gen/muster/v1/job_pb";
import { formatCount } from "./format";
import "./Badge.css";

export type Tone = "neutral" | "info" | "good" | "warn" | "bad";

export function Badge({
  tone = "neutral",
  children,
}: {
  tone?: Tone;
  children: ComponentChildren;
}) {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

const STATES: Record<JobState, [label: string, tone: Tone]> = {
  [JobState.UNSPECIFIED]: ["Unknown", "neutral"],
  [JobState.QUEUED]: ["Queued", "warn"],
  [JobState.STARTING]: ["Starting", "info"],
  [JobState.RUNNING]: ["Running", "info"],
  [JobState.STOPPING]: ["Stopping", "info"],
  [JobState.SUCCEEDED]: ["Succeeded", "good"],
  [JobState.FAILED]: ["Failed", "bad"],
  [JobState.CANCELLED]: ["Cancelled", "neutral"],
};

const WAITS: Partial<Record<Reason, [label: string, tone: Tone]>> = {
  [Reason.HELD]: ["Held", "warn"],
  [Reason.WAITING_FOR_SCHEDULE]: ["Scheduled", "neutral"],
  [Reason.WAITING_FOR_NODES]: ["Scaling up", "warn"],
  [Reason.PROVIDER_FAILED]: ["Pool failing", "bad"],
};

const ENDINGS: Partial<Record<Reason, [label: string, tone: Tone]>> = {
  [Reason.STOPPED_EARLY]: ["Stopped early", "neutral"],
  [Reason.GOAL_NOT_REPORTED]: ["Goal not reported", "bad"],
};

const REASONS: Partial<Record<JobState, typeof WAITS>> = {
  [JobState.QUEUED]: WAITS,
  [JobState.RUNNING]: { [Reason.STALLED]: ["Stalled", "warn"] },
  [JobState.STOPPING]: { [Reason.RESIZED]: ["Resizing", "info"] },
  [JobState.CANCELLED]: ENDINGS,
  [JobState.FAILED]: ENDINGS,
};

export function StateBadge({ job }: { job: Pick<Job, "state" | "reasonCode"> }) {
  const [label, tone] = REASONS[job.state]?.[job.reasonCode] ?? STATES[job.state];
  return <Badge tone={tone}>{label}</Badge>;
}

/** How far an array or a sweep has come: a bar, and how many of its elements have ended. */
export function ElementsBar({ elements }: { elements: ArrayProgress }) {
  const parts: [count: number, word: string, tone?: Tone][] = [
    [elements.succeeded, "succeeded", "good"],
    [elements.failed, "failed", "bad"],
    [elements.stoppedEarly, "stopped early", "neutral"],
    [elements.cancelled - elements.stoppedEarly, "cancelled", "neutral"],
    [elements.running, "running", "info"],
    [elements.waiting, "waiting"],
  ];
  const present = parts.filter(([count]) => count > 0);
  const words = present.map(([count, word]) => `${formatCount(count)} ${word}`).join(", ");
  const ended = elements.succeeded + elements.failed + elements.cancelled;
  return (
    <span class="elements" title={words}>
      <span class="elements-bar" role="img" aria-label={words}>
        {present.map(([count, word, tone]) => (
          <span key={word} class={tone && `tone-${tone}`} style={{ flexGrow: count }} />
        ))}
      </span>
      {formatCount(ended)}/{formatCount(elements.size)}
    </span>
  );
}
