import { Axis, extent } from "./axis";
import { lowerBound, stack, valueAt, type ChartKind, type Range, type Series } from "./series";

export interface ViewOptions {
  series: Series[];
  kind?: ChartKind | undefined;
  /** x is in seconds since 1970. */
  xTime?: boolean | undefined;
  /** x is an index into these. */
  xCategories?: string[] | undefined;
  xLog?: boolean | undefined;
  yLog?: boolean | undefined;
  /** The axis reaches at least these. */
  yMin?: number | undefined;
  yMax?: number | undefined;
  formatX?: ((value: number) => string) | undefined;
  formatY?: ((value: number) => string) | undefined;
}

/** All that is needed to draw a chart once. */
export interface View extends ViewOptions {
  kind: ChartKind;
  /** The series where they are drawn, which is elsewhere if they are stacked. */
  drawn: Series[];
  x: Axis;
  y: Axis;
  /** The x axis without the zoom. */
  wholeX: Axis;
}

/** How much time to show before a single reading. */
const LONE_MOMENT_SECONDS = 10;

export function makeView(options: ViewOptions, zoom: Range | undefined): View {
  const { series, kind = "lines", xCategories, xLog = false, yLog = false } = options;
  const scatter = kind === "scatter";
  const drawn = kind === "stacked" ? stack(series) : series;
  let xRange = extent(drawn, "x", xLog);
  if (options.xTime && xRange && xRange[0] === xRange[1])
    xRange = [xRange[0] - LONE_MOMENT_SECONDS, xRange[1]];
  const wholeX = xCategories
    ? new Axis([-0.5, xCategories.length - 0.5], false, 0)
    : new Axis(xRange, xLog, scatter ? 0.05 : 0);
  const heights = [
    ...(extent(drawn, "y", yLog, scatter ? undefined : zoom) ?? []),
    options.yMin ?? (kind === "stacked" ? 0 : undefined),
    options.yMax,
  ].filter((value): value is number => value !== undefined && (!yLog || value > 0));
  const yRange: Range = [Math.min(...heights), Math.max(...heights)];
  return {
    ...options,
    kind,
    drawn,
    wholeX,
    x: zoom ? new Axis(zoom, xLog, 0) : wholeX,
    y: new Axis(heights.length > 0 ? yRange : undefined, yLog, 0.07),
  };
}

/** A point's height as a share of the plot's. One without a place lies on an edge. */
export function heightOf(view: View, value: number): number {
  const share = view.y.share(value);
  return Number.isFinite(share) ? share : share < 0 ? 0 : 1;
}

/** A point, and its place in shares of the plot from the lower left. */
export interface Hit {
  series: number;
  point: number;
  across: number;
  up: number;
}

export interface Pointer {
  across: number;
  up: number;
  /** Of the plot, in pixels. */
  width: number;
  height: number;
}

const REACH_PIXELS = 24;

/** The points that a pointer means, nearest first: one of each curve, or one of a scatter. */
export function hitsAt(view: View, pointer: Pointer): Hit[] {
  const hit = (series: number, point: number, { x, y }: Series): Hit => ({
    series,
    point,
    across: Math.max(view.x.share(valueAt(x, point)), view.x.log ? 0 : -Infinity),
    up: heightOf(view, valueAt(y, point)),
  });
  const sideways = (to: Hit) => Math.abs(to.across - pointer.across) * pointer.width;
  const distance = (to: Hit) => Math.hypot(sideways(to), (to.up - pointer.up) * pointer.height);
  const nearestFirst = (a: Hit, b: Hit) => distance(a) - distance(b);
  if (view.kind === "scatter") {
    return view.drawn
      .flatMap((series, index) => Array.from(series.x, (_, point) => hit(index, point, series)))
      .filter((each) => distance(each) <= REACH_PIXELS)
      .sort(nearestFirst)
      .slice(0, 1);
  }
  const x = view.x.valueAtShare(pointer.across);
  return view.drawn
    .flatMap((series, index) => {
      const after = lowerBound(series.x, x);
      const around = [after - 1, after]
        .filter((point) => point >= 0 && point < series.x.length)
        .map((point) => hit(index, point, series))
        .sort((a, b) => sideways(a) - sideways(b));
      // A run that stopped earlier has no value here.
      return around
        .slice(0, 1)
        .filter((each) => around.length > 1 || sideways(each) <= REACH_PIXELS);
    })
    .sort(nearestFirst);
}
