import type { Duration, Timestamp } from "@bufbuild/protobuf/wkt";

/** Milliseconds since 1970. */
export function toMillis(time: Timestamp): number {
  return Number(time.seconds) * 1000 + time.nanos / 1e6;
}

export function toSeconds(duration: Duration): number {
  return Number(duration.seconds) + duration.nanos / 1e9;
}

/** The two largest units: `45s`, `2m 5s`, `3h`, `1d 4h`. */
export function formatDuration(seconds: number): string {
  if (seconds > 0 && seconds < 0.95) return `${Math.max(seconds, 0.1).toFixed(1)}s`;
  const whole = Math.max(0, Math.round(seconds));
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  if (first < 0) return "0s";
  return parts
    .slice(first, first + 2)
    .filter(([count]) => count > 0)
    .map(([count, unit]) => `${count}${unit}`)
    .join(" ");
}

const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function formatTime(millis: number): string {
  return timeFormat.format(millis);
}

/** `5m ago`, `in 3h`; the date if it is over a month away. */
export function formatAgo(millis: number, now: number): string {
  const seconds = Math.abs(now - millis) / 1000;
  if (seconds < 10) return "just now";
  if (seconds > 30 * 86400) return dateFormat.format(millis);
  const amount = formatDuration(seconds).split(" ")[0];
  return millis < now ? `${amount} ago` : `in ${amount}`;
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

export function formatBytes(bytes: number | bigint): string {
  let amount = Number(bytes);
  let unit = 0;
  for (; Math.abs(amount) >= 1023.5 && unit < BYTE_UNITS.length - 1; unit++) amount /= 1024;
  return `${Number(amount.toFixed(unit > 0 && amount < 100 ? 1 : 0))} ${BYTE_UNITS[unit]}`;
}

const countFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** For amounts of things: `12,345`, `0.25`. */
export function formatCount(count: number | bigint): string {
  return countFormat.format(count);
}

const amountFormat = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});
const priceFormat = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 4,
});

/** For hours and money, whose currency Muster does not know: `1,234.50`, `<0.01`. */
export function formatAmount(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<0.01" : amountFormat.format(amount);
}

/** Hourly prices have more decimals: `3.60`, `0.526`. */
export function formatPrice(price: number): string {
  return priceFormat.format(price);
}

/** `1 GPU`, `1,200 jobs`. */
export function plural(count: number | bigint, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${Number(count) === 1 ? noun : nouns}`;
}

/** For measurements of any size: `0.9912`, `1.5e-7`, `12,346`, `NaN`. */
export function formatNumber(value: number, digits = 4): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  const size = Math.abs(value);
  if (size >= 1e9 || (size < 1e-4 && size > 0)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  }
  if (size >= 1000) return formatCount(Math.round(value));
  return String(Number(value.toPrecision(digits)));
}

export function formatPercent(fraction: number, decimals = 0): string {
  return `${(fraction * 100).toFixed(decimals)}%`;
}

/** Words as one line that a POSIX shell reads back as the same words. `{lr}` needs no quotes. */
export function shellLine(words: readonly string[]): string {
  return words
    .map((word) =>
      /^(\{\w+\}|[\w@%+=:,./-])+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`,
    )
    .join(" ");
}

/** Shows the characters that could make one name look like another: controls, bidi overrides. */
export function withoutControls(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** The scheduler's reasons are clauses, made to follow a colon. */
export function sentence(clause: string): string {
  // A name such as `node-1` or `train.py` keeps its case.
  const capital = clause.replace(/^[a-z](?=[a-z]*(\s|$))/, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}
