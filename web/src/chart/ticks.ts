import { formatNumber } from "../ui/format";

const SUFFIXES = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
] as const;

/** Short, and yet with all the digits that tell a tick from its neighbours. */
export function formatTicks(values: number[]): string[] {
  const largest = Math.max(...values.map(Math.abs));
  const round = values.every((value) => Number(value.toPrecision(3)) === value);
  return values.map((value) => {
    const unit = SUFFIXES.find(([least]) => Math.abs(value) >= least);
    if (!unit || largest >= 1e12) return formatNumber(value, 12);
    if (round && largest >= 1e4) return `${value / unit[0]}${unit[1]}`;
    return value.toLocaleString("en-US", { maximumFractionDigits: 8 });
  });
}
