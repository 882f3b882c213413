// A spec's values as people type them. Only the scheduler reads such text.
import type { Dependency, Input } from "../gen/muster/v1/job_pb";
import type { Spelling } from "../job/options";
import { shellLine } from "../ui/format";

const MILLISECONDS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const SIZE_UNITS = "BKMGTP";

function typedSize(bytes: bigint): string {
  let power = 0;
  for (; bytes > 0n && bytes % 1024n === 0n && power < SIZE_UNITS.length - 1; power++) {
    bytes /= 1024n;
  }
  return `${bytes}${SIZE_UNITS.charAt(power)}`;
}

function typedDuration(seconds: number): string {
  let left = Math.round(seconds * 1000);
  let text = "";
  for (const [unit, length] of Object.entries(MILLISECONDS)) {
    if (left >= length) text += `${Math.floor(left / length)}${unit}`;
    left %= length;
  }
  return text || "0s";
}

/** In the browser's zone. */
function typedTime(millis: number): string {
  const offset = new Date(millis).getTimezoneOffset() * 60_000;
  return new Date(millis - offset).toISOString().slice(0, 19);
}

export const TYPED: Spelling = {
  size: typedSize,
  duration: typedDuration,
  time: typedTime,
  on: "true",
};

export const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** When the browser's clock next shows a time of day such as `02:00`. */
function nextTimeOfDay(text: string, now: Date): Date | undefined {
  const parts = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  if (!parts) return undefined;
  const [hour, minute, second] = parts.slice(1).map((part) => Number(part ?? 0));
  // By the calendar, since not every day has 24 hours.
  const after = (days: number) =>
    new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, hour, minute, second);
  return after(0) > now ? after(0) : after(1);
}

/** A time without a zone is in the browser's, which the scheduler may not share. */
export function withOffset(text: string, now = new Date()): string {
  const next = nextTimeOfDay(text, now);
  if (next) return next.toISOString();
  const time = new Date(text.includes("T") ? text : `${text}T00:00`);
  // Date would take 31 February for a day in March.
  const isLocal =
    /^\d{4}-\d\d-\d\d/.test(text) &&
    time.getTime() >= 0 &&
    typedTime(time.getTime()).startsWith(text);
  return isLocal ? time.toISOString() : text;
}

export function typedCommand(command: readonly string[]): string {
  const [program, flag, line] = command;
  const isLine = command.length === 3 && program === "sh" && flag === "-c";
  return isLine && line ? line : shellLine(command);
}

/** `steps` are the names of a pipeline's jobs, whose ids are -1, -2 and so on. */
export const typedJob = ({ job, jobName }: Input | Dependency, steps: readonly string[]) =>
  jobName || (steps[-1 - Number(job)] ?? String(job));

/** Empty for an uploaded folder. */
export function typedSource(input: Input, steps: readonly string[]): string {
  if (input.dataset) return input.dataset + (input.version ? `@${input.version}` : "");
  if (input.bucketUrl) return input.bucketUrl;
  if (input.nodePath) return `node:${input.nodePath}`;
  if (!input.job && !input.jobName) return "";
  const path = input.jobPath && `/${input.jobPath}`;
  return `job:${typedJob(input, steps)}${input.now ? "@now" : ""}${path}`;
}
