import { indicesAround, valueAt, type Range, type Series } from "./series";

/** Doubles can tell no ticks apart in a range that is narrower than this, for its size. */
const FINEST_SHARE = 1e-11;

/**
 * Turns values into places on a linear scale of modest numbers. uPlot finds no ticks for huge,
 * tiny or empty ranges, and a run that diverges has all three.
 */
export class Axis {
  readonly min: number;
  readonly max: number;
  private readonly unit: number = 1;

  /** `margin` is the share of the range that is added at each end. */
  constructor(
    range: Range | undefined,
    readonly log: boolean,
    margin: number,
  ) {
    const [least, most] = range ?? (log ? [1, 10] : [0, 1]);
    const size = Math.max(Math.abs(least), Math.abs(most));
    if (!log && size > 0 && (size > 1e12 || size < 1e-4))
      this.unit = 10 ** Math.max(-300, Math.floor(Math.log10(size)));
    const [min, max] = [this.place(least), this.place(most)];
    const magnitude = Math.max(Math.abs(min), Math.abs(max));
    const flat = max - min <= Math.max(magnitude * FINEST_SHARE, 1e-12);
    const padding = flat
      ? Math.max(magnitude / 10, magnitude < 1e-6 ? 1 : 0)
      : (max - min) * margin;
    this.min = !log && min === 0 ? 0 : min - padding;
    this.max = max + padding;
  }

  /** Not finite for a value that the axis has no place for. */
  place(value: number): number {
    if (this.log) return value <= 0 ? -Infinity : Math.log10(value);
    return value / this.unit;
  }

  value(place: number): number {
    return this.log ? 10 ** place : place * this.unit;
  }

  /** From 0 at the axis's start to 1 at its end. */
  share(value: number): number {
    return (this.place(value) - this.min) / (this.max - this.min);
  }

  valueAtShare(share: number): number {
    return this.value(this.min + share * (this.max - this.min));
  }

  /** The places of at most about `most` round values, on a log axis. */
  logTicks(most: number): number[] {
    const decades = this.max - this.min;
    const values: number[] = [];
    if (decades < 1) {
      const [low, high] = [this.value(this.min), this.value(this.max)];
      const rough = (high - low) / most;
      const power = 10 ** Math.floor(Math.log10(rough));
      const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
      for (let i = 0; i <= most; i++) values.push((Math.ceil(low / step) + i) * step);
    } else {
      const stride = Math.ceil(decades / most);
      const multiples = decades * 3 <= most + 1 ? [1, 2, 5] : decades * 2 <= most ? [1, 3] : [1];
      for (let power = Math.floor(this.min / stride) * stride; power <= this.max; power += stride)
        values.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
    return values.map(Math.log10).filter((place) => place >= this.min && place <= this.max);
  }
}

/** The range of the values that an axis can show, of the points around `within` if it is given. */
export function extent(
  all: Series[],
  side: "x" | "y",
  log: boolean,
  within?: Range,
): Range | undefined {
  let [min, max] = [Infinity, -Infinity];
  for (const series of all) {
    const [from, to] = within ? indicesAround(series.x, within) : [0, series.x.length];
    for (let i = from; i < to; i++) {
      const value = valueAt(series[side], i);
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < min) min = value;
      if (value > max) max = value;
    }
  }
  return min <= max ? [min, max] : undefined;
}

/** The values between two shares of `shown`, moved to lie within `whole`; undefined for all of it. */
export function zoomed(shown: Axis, whole: Axis, from: number, to: number): Range | undefined {
  const share = (of: number) => whole.share(shown.valueAtShare(of));
  const wanted = share(to) - share(from);
  if (!(wanted < 0.999)) return undefined;
  const size = Math.max(Math.abs(whole.min), Math.abs(whole.max));
  const narrowest = (10 * FINEST_SHARE * size) / (whole.max - whole.min);
  const width = Math.min(Math.max(wanted, narrowest), 1);
  const start = Math.min(Math.max(share(from), 0), 1 - width);
  return [whole.valueAtShare(start), whole.valueAtShare(start + width)];
}
