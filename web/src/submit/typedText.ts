// A spec's values as people type them. Only the scheduler reads such text.
import type { Input } from "../gen/muster/v1/job_pb";

const MILLISECONDS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const SIZE_UNITS = "BKMGTP";

export function typedSize(bytes: bigint): string {
  let power = 0;
  for (; bytes > 0n && bytes % 1024n === 0n && power < SIZE_UNITS.length - 1; power++) {
    bytes /= 1024n;
  }
  return `${bytes}${SIZE_UNITS.charAt(power)}`;
}

export function typedDuration(milliseconds: number): string {
  let left = Math.round(milliseconds);
  let text = "";
  for (const [unit, length] of Object.entries(MILLISECONDS)) {
    if (left >= length) text += `${Math.floor(left / length)}${unit}`;
    left %= length;
  }
  return text || "0s";
}

/** The braces of a parameter, as in {lr}, need no quotes. */
function quoted(word: string): string {
  return /^(\{\w+\}|[\w+=/.,:@%-])+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function typedCommand(command: readonly string[]): string {
  const [program, flag, line] = command;
  const isLine = command.length === 3 && program === "sh" && flag === "-c";
  return isLine && line ? line : command.map(quoted).join(" ");
}

/** `steps` are the names of a pipeline's jobs, whose ids are -1, -2 and so on. */
export const typedJob = (id: bigint, steps: readonly string[]) =>
  steps[-1 - Number(id)] ?? String(id);

/** Empty for an uploaded folder. */
export function typedSource(input: Input, steps: readonly string[]): string {
  if (input.dataset) return input.dataset + (input.version ? `@${input.version}` : "");
  if (input.nodePath) return `node:${input.nodePath}`;
  if (!input.job) return "";
  const path = input.jobPath && `/${input.jobPath}`;
  return `job:${typedJob(input.job, steps)}${input.now ? "@now" : ""}${path}`;
}
