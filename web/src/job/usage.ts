import type { Curve } from "../chart/curve";
import type { Series } from "../chart/series";

export interface UsageChart {
  title: string;
  unit: "cpus" | "bytes" | "share";
  series: Series[];
}

/** Each pattern captures a reading's node, if it names one, and its GPU. */
const KINDS = [
  ["GPU use", "share", /^(?:(.*)\/)?gpu(\d+)$/],
  ["GPU memory", "bytes", /^(?:(.*)\/)?gpu(\d+)_memory_bytes$/],
  ["CPUs in use", "cpus", /^(?:(.*)\/)?cpus$/],
  ["Memory", "bytes", /^(?:(.*)\/)?memory_bytes$/],
] as const;

/** A chart for each kind of reading. `start` is in seconds since 1970. */
export function usageCharts(curves: Map<string, Curve>, start: number): UsageChart[] {
  return KINDS.map(([title, unit, pattern]) => ({
    title,
    unit,
    series: [...curves].flatMap(([name, { x, y }]) => {
      const [matched, node, gpu] = pattern.exec(name) ?? [];
      const label = [node, gpu && `GPU ${gpu}`].filter(Boolean).join(" ") || title;
      return matched ? { label, x: x.map((seconds) => start + seconds), y } : [];
    }),
  })).filter(({ series }) => series.length > 0);
}
