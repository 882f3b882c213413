export interface Series {
  label: string;
  /** Ascending, except in a scatter. Stacked series all have the same. */
  x: ArrayLike<number>;
  /** NaN and the infinities break the line, and are marked at the edge. */
  y: ArrayLike<number>;
  /** A place in the palette. Defaults to the series' own index. */
  color?: number | undefined;
  best?: boolean | undefined;
  /** In a scatter: each point's name. */
  pointLabels?: string[] | undefined;
}

export type ChartKind = "lines" | "scatter" | "stacked";
export type Range = readonly [min: number, max: number];

const PALETTE_SIZE = 10;

export function seriesColor(place: number): string {
  return `var(--series-${place % PALETTE_SIZE})`;
}

export function valueAt(values: ArrayLike<number>, index: number): number {
  return values[index] ?? NaN;
}

/** The first index whose value is at least `value`. */
export function lowerBound(ascending: ArrayLike<number>, value: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(ascending, middle) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The points within a range, and the one beyond each end that a line runs to. */
export function indicesAround(x: ArrayLike<number>, [min, max]: Range): [from: number, to: number] {
  let to = lowerBound(x, max);
  while (x[to] === max) to++;
  const first = lowerBound(x, min);
  return [Math.max(0, first - 1), Math.min(x.length, to + 1)];
}

/** Each series on top of those before it. */
export function stack(all: Series[]): Series[] {
  let below: ArrayLike<number> = [];
  return all.map((series) => {
    const y = Array.from(series.y, (own, i) => (below[i] ?? 0) + (Number.isFinite(own) ? own : 0));
    below = y;
    return { ...series, y };
  });
}
