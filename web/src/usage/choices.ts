// What the address asks a report for. Days are by UTC, as the scheduler's periods are.

export const GROUPS = ["user", "queue", "experiment"] as const;
export const PERIODS = ["day", "week", "month"] as const;
export const RANGES = [
  ["7d", "7d"],
  ["30d", "30d"],
  ["this-month", "This month"],
  ["last-month", "Last month"],
  ["all", "All"],
] as const;

const DEFAULT_RANGE = "30d";
const DAY_MS = 86_400_000;

export interface Grouping {
  groups: (typeof GROUPS)[number][];
  period: (typeof PERIODS)[number] | undefined;
}

/** The first and the last day, as `2026-03-09`. An empty one sets no bound. */
export interface Days {
  from: string;
  to: string;
}

export function parseGrouping(by: string): Grouping {
  const words = (by || "user").split(",");
  return {
    groups: GROUPS.filter((group) => words.includes(group)),
    period: PERIODS.find((period) => words.includes(period)),
  };
}

const wordsOf = ({ groups, period }: Grouping) => (period ? [...groups, period] : groups);

export function groupingParam(grouping: Grouping): string {
  return wordsOf(grouping).join(",") || "none";
}

const dayOf = (millis: number) => new Date(millis).toISOString().slice(0, 10);

/** `text` if it is a day since 1970, and else empty. */
function validDay(text: string): string {
  const millis = Date.parse(text);
  return /^\d{4}-/.test(text) && millis >= 0 && dayOf(millis) === text ? text : "";
}

function daysOf(range: (typeof RANGES)[number][0], now: number): Days {
  const today = new Date(now);
  const inMonth = (offset: number, day: number) =>
    dayOf(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + offset, day));
  switch (range) {
    case "7d":
    case "30d":
      return { from: dayOf(now - (parseInt(range) - 1) * DAY_MS), to: "" };
    case "this-month":
      return { from: inMonth(0, 1), to: "" };
    case "last-month":
      return { from: inMonth(-1, 1), to: inMonth(0, 0) };
    case "all":
      return { from: "", to: "" };
  }
}

/** Days that are given go before a named range, and leave `range` empty. */
export function parseRange(asked: Days & { range: string }, now: number): Days & { range: string } {
  const [from, to] = [validDay(asked.from), validDay(asked.to)];
  if (from || to) return { range: "", from, to };
  const range = RANGES.find(([word]) => word === asked.range)?.[0] ?? DEFAULT_RANGE;
  return { range, ...daysOf(range, now) };
}

/** The fields of a ReportUsageRequest. */
export function toRequest(grouping: Grouping, { from, to }: Days, now: number) {
  const time = (millis: number) => ({ seconds: BigInt(millis / 1000) });
  const end = Date.parse(to) + DAY_MS;
  return {
    by: wordsOf(grouping),
    startTime: from ? time(Date.parse(from)) : undefined,
    endTime: to && end < now ? time(end) : undefined,
  };
}
