const NUMBER = String.raw`(\d+(?:\.\d*)?|\.\d+)`;
const SECONDS = { d: 86400, h: 3600, m: 60, s: 1, ms: 0.001 };
const SIZE_UNITS = "BKMGTP";

export function parseAmount(text: string): number {
  if (!new RegExp(`^${NUMBER}$`).test(text) || !Number.isFinite(Number(text))) {
    throw new Error("Write a number of 0 or more, like 2 or 0.5.");
  }
  return Number(text);
}

export function parseInteger(text: string, min: number, max: number): number {
  const number = Number(text);
  if (/^[+-]?\d+$/.test(text) && number >= min && number <= max) return number;
  throw new Error(`Write a whole number from ${min} to ${max}.`);
}

export function parseSize(text: string): bigint {
  if (text === "0") return 0n;
  const match = new RegExp(`^${NUMBER} *(?:B|([KMGTP])I?B?)$`).exec(text.toUpperCase());
  const bytes = match ? Number(match[1]) * 1024 ** SIZE_UNITS.indexOf(match.at(2) ?? "B") : NaN;
  if (bytes <= 2 ** 60) return BigInt(Math.round(bytes));
  throw new Error("Write a size with a unit, like 512M or 16G.");
}

export function typedSize(bytes: bigint): string {
  let power = 0;
  for (; bytes > 0n && bytes % 1024n === 0n && power < SIZE_UNITS.length - 1; power++) {
    bytes /= 1024n;
  }
  return `${bytes}${SIZE_UNITS.charAt(power)}`;
}

export function parseSeconds(text: string): number {
  if (text === "0") return 0;
  let seconds = 0;
  const rest = text
    .toLowerCase()
    .replace(new RegExp(`${NUMBER} *(ms|[dhms]) *`, "g"), (_, amount: string, unit: string) => {
      seconds += Number(amount) * SECONDS[unit as keyof typeof SECONDS];
      return "";
    });
  if (rest !== "") throw new Error("Write a duration with a unit, like 90s, 15m or 2h30m.");
  if (seconds > 3650 * SECONDS.d) throw new Error("Write a duration of at most 3650d.");
  return seconds;
}

export function typedSeconds(seconds: number): string {
  let left = Math.round(seconds * 1000);
  let text = "";
  for (const [unit, length] of Object.entries(SECONDS)) {
    const count = Math.floor(left / (length * 1000));
    left -= count * length * 1000;
    if (count > 0) text += `${count}${unit}`;
  }
  return text || "0s";
}
