import type { Curve } from "../chart/curve";
import type { Series } from "../chart/series";

export interface UsageChart {
  title: string;
  unit: "cpus" | "bytes" | "share";
  series: Series[];
}

/** Each pattern captures a reading's node, if it names one, and its GPU or rank. */
const KINDS = [
  ["GPU use", "share", /^(?:(.*)\/)?gpu(\d+)$/, "GPU"],
  ["GPU memory", "bytes", /^(?:(.*)\/)?gpu(\d+)_memory_bytes$/, "GPU"],
  ["CPUs in use", "cpus", /^(?:(.*)\/)?cpus$/],
  ["Memory", "bytes", /^(?:(.*)\/)?memory_bytes$/],
  ["CPUs by rank", "cpus", /^(?:(.*)\/)?rank(\d+)_cpus$/, "rank"],
  ["Memory by rank", "bytes", /^(?:(.*)\/)?rank(\d+)_memory_bytes$/, "rank"],
] as const;

/** A chart for each kind of reading. `start` is in seconds since 1970. */
export function usageCharts(curves: Map<string, Curve>, start: number): UsageChart[] {
  return KINDS.map(([title, unit, pattern, part]) => {
    const series = [...curves].flatMap(([name, { x, y }]) => {
      const [matched, node, number] = pattern.exec(name) ?? [];
      const label = [node, number && `${part} ${number}`].filter(Boolean).join(" ") || title;
      const order = part === "rank" ? Number(number) : 0;
      return matched ? { order, label, x: x.map((seconds) => start + seconds), y } : [];
    });
    // By name, rank 10 would come before rank 2.
    return { title, unit, series: series.sort((a, b) => a.order - b.order) };
  }).filter(({ series }) => series.length > 0);
}
