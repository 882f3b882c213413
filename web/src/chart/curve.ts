import { lowerBound, type Range } from "./series";

/** One metric of one job, ready to draw. */
export interface Curve {
  x: number[];
  y: number[];
  /** How many points it has before thinning. */
  total: number;
  /** The value that was reported last. */
  last: number;
  /** All its points have one step, so x is the order in which they came. */
  stepless: boolean;
  /** If its values are means: of what, such as `2 ranks`. */
  meanOf?: string;
}

export interface ReportedSeries {
  name: string;
  steps: bigint[];
  values: number[];
  points: bigint;
  meanOf?: string;
}

function toCurve(parts: ReportedSeries[]): Curve {
  const steps = parts.flatMap((part) => part.steps.map(Number));
  const values = parts.flatMap((part) => part.values);
  const total = parts.reduce((sum, part) => sum + Number(part.points), 0);
  const last = values.at(-1) ?? NaN;
  const meanOf = parts.findLast((part) => part.meanOf)?.meanOf;
  if (steps.length > 1 && steps.every((step) => step === steps[0])) {
    const stride = (total - 1) / (steps.length - 1);
    const x = steps.map((_, index) => Math.round(index * stride));
    return { x, y: values, total, last, stepless: true, meanOf };
  }
  // A loop that counts from 0 again reports steps out of order.
  const order = [...steps.keys()].sort((a, b) => (steps[a] ?? 0) - (steps[b] ?? 0));
  const sorted = (all: number[]) => order.map((index) => all[index] ?? NaN);
  return { x: sorted(steps), y: sorted(values), total, last, stepless: false, meanOf };
}

/** By name. A series may come in several parts. */
export function toCurves(parts: ReportedSeries[]): Map<string, Curve> {
  const byName = Map.groupBy(parts, (part) => part.name);
  return new Map([...byName].map(([name, its]) => [name, toCurve(its)]));
}

/** The metric whose mean this curve of one rank is a part of, if it is such a curve. */
export function meanOfRank(name: string, curves: ReadonlyMap<string, Curve>): string | undefined {
  const metric = /^(.*)\/rank-\d+$/s.exec(name)?.[1];
  return metric !== undefined && curves.get(metric)?.meanOf ? metric : undefined;
}

/** A thinned curve, with a stretch of it replaced by a closer look. */
export function withDetail(curve: Curve, detail: Curve | undefined): Curve {
  const [first, last] = [detail?.x[0], detail?.x.at(-1)];
  if (!detail || first === undefined || last === undefined || detail.stepless !== curve.stepless)
    return curve;
  const [from, to] = [lowerBound(curve.x, first), lowerBound(curve.x, last + 1)];
  const spliced = (side: "x" | "y") =>
    curve[side].slice(0, from).concat(detail[side], curve[side].slice(to));
  return { ...curve, x: spliced("x"), y: spliced("y") };
}

/** The steps to read for a zoom: half a width more at each side, to pan into. */
export function detailRange([min, max]: Range): Range {
  const margin = (max - min) / 2 + 1;
  return [Math.floor(min - margin), Math.ceil(max + margin)];
}
