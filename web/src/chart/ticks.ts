import { formatNumber } from "../ui/format";

const SUFFIXES = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
] as const;

/** Short, and yet with all the digits that tell a tick from its neighbours. */
export function formatTicks(values: number[]): string[] {
  const unitOf = (value: number) => SUFFIXES.find(([least]) => Math.abs(value) >= least);
  const largest = Math.max(...values.map(Math.abs));
  const round = values.every((value) => {
    const unit = unitOf(value);
    return !unit || value % (unit[0] / 100) === 0;
  });
  return values.map((value) => {
    const unit = unitOf(value);
    if (!unit || largest >= 1e12) return formatNumber(value, 12);
    if (round && largest >= 1e4) return `${value / unit[0]}${unit[1]}`;
    return value.toLocaleString("en-US", { maximumFractionDigits: 8 });
  });
}
