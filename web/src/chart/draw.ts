import { indicesAround, seriesColor, valueAt, type Series } from "./series";
import { heightOf, type View } from "./view";

/** The plot's place on the canvas, in device pixels. */
export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** A curve with no more points than this in view shows each as a dot. */
const MOST_DOTS = 40;

/** Draws a view's series. uPlot's own need one x for all, and take no NaN. */
export class Painter {
  private readonly ratio = devicePixelRatio;

  constructor(
    private readonly canvas: CanvasRenderingContext2D,
    private readonly box: Box,
    private readonly view: View,
    private readonly resolve: (cssColor: string) => string,
  ) {}

  paint(): void {
    const { canvas, box, view } = this;
    const overhang = 5 * this.ratio;
    canvas.save();
    canvas.beginPath();
    canvas.rect(box.left - overhang, 0, box.width + 2 * overhang, box.top + box.height + overhang);
    canvas.clip();
    canvas.lineJoin = "bevel";
    const order = [...view.drawn.entries()].sort(([, a], [, b]) => +!!a.best - +!!b.best);
    for (const [index, series] of order) {
      canvas.strokeStyle = canvas.fillStyle = this.resolve(seriesColor(series.color ?? index));
      if (view.kind === "scatter") this.scatter(series);
      else if (view.kind === "stacked") this.area(series, view.drawn[index - 1]);
      else this.curve(series);
    }
    canvas.restore();
  }

  private left(x: number): number {
    const share = this.view.x.share(x);
    return this.box.left + (share === -Infinity ? 0 : share) * this.box.width;
  }

  private top(y: number): number {
    return this.box.top + (1 - heightOf(this.view, y)) * this.box.height;
  }

  private hasPlace(y: number): boolean {
    return Number.isFinite(this.view.y.place(y));
  }

  private inView({ x }: Series): [from: number, to: number] {
    return indicesAround(x, [this.view.x.valueAtShare(0), this.view.x.valueAtShare(1)]);
  }

  private curve(series: Series): void {
    const { x, y } = series;
    const [from, to] = this.inView(series);
    const dense = to - from > this.box.width / this.ratio / 2;
    // A thin line is much quicker to stroke, and a dense curve is a band anyway.
    this.canvas.lineWidth = ((dense ? 1 : 1.5) + (series.best ? 1 : 0)) * this.ratio;
    this.canvas.stroke(this.line(series, from, to));
    let lastMark = -Infinity;
    for (let i = from; i < to; i++) {
      const value = valueAt(y, i);
      const left = this.left(valueAt(x, i));
      if (this.hasPlace(value)) {
        const alone = !this.hasPlace(valueAt(y, i - 1)) && !this.hasPlace(valueAt(y, i + 1));
        if (alone || to - from <= MOST_DOTS) this.dot(left, this.top(value), 2.25);
      } else if (left - lastMark >= 8 * this.ratio) {
        this.mark(left, value);
        lastMark = left;
      }
    }
  }

  /** Points that share a column of pixels become one upright stroke. */
  private line({ x, y }: Series, from: number, to: number): Path2D {
    const path = new Path2D();
    let joined = false;
    for (let i = from; i < to;) {
      if (!this.hasPlace(valueAt(y, i))) {
        joined = false;
        i++;
        continue;
      }
      const left = this.left(valueAt(x, i));
      const first = valueAt(y, i);
      let [least, most, last] = [first, first, first];
      for (i++; i < to && this.hasPlace(valueAt(y, i)); i++) {
        if (this.left(valueAt(x, i)) - left >= 1) break;
        last = valueAt(y, i);
        least = Math.min(least, last);
        most = Math.max(most, last);
      }
      if (joined) path.lineTo(left, this.top(first));
      else path.moveTo(left, this.top(first));
      if (least < most) for (const value of [least, most, last]) path.lineTo(left, this.top(value));
      joined = true;
    }
    return path;
  }

  private area(series: Series, below: Series | undefined): void {
    const [from, to] = this.inView(series);
    const edge = this.line(series, from, to);
    const band = new Path2D(edge);
    for (let i = to - 1; i >= from; i--)
      band.lineTo(this.left(valueAt(series.x, i)), this.top(below?.y[i] ?? 0));
    this.canvas.globalAlpha = 0.35;
    this.canvas.fill(band);
    this.canvas.globalAlpha = 1;
    this.canvas.lineWidth = this.ratio;
    this.canvas.stroke(edge);
  }

  private scatter({ x, y, best }: Series): void {
    for (let i = 0; i < x.length; i++) {
      const [left, value] = [this.left(valueAt(x, i)), valueAt(y, i)];
      if (this.hasPlace(value)) this.dot(left, this.top(value), 3.5);
      else this.mark(left, value);
      if (!best) continue;
      this.canvas.lineWidth = 1.5 * this.ratio;
      this.canvas.beginPath();
      this.canvas.arc(left, this.top(value), 7 * this.ratio, 0, 2 * Math.PI);
      this.canvas.stroke();
    }
  }

  private dot(left: number, top: number, radius: number): void {
    this.canvas.beginPath();
    this.canvas.arc(left, top, radius * this.ratio, 0, 2 * Math.PI);
    this.canvas.fill();
  }

  /** A cross for NaN, and an arrowhead towards a value that lies beyond the axis. */
  private mark(left: number, value: number): void {
    const { canvas } = this;
    const [top, size] = [this.top(value), 3 * this.ratio];
    canvas.beginPath();
    if (Number.isNaN(value)) {
      for (const side of [-size, size]) {
        canvas.moveTo(left - size, top - side);
        canvas.lineTo(left + size, top + side);
      }
      canvas.lineWidth = 1.5 * this.ratio;
      canvas.stroke();
    } else {
      const tip = value > 0 ? -size : size;
      canvas.moveTo(left, top + tip);
      canvas.lineTo(left - size, top - tip);
      canvas.lineTo(left + size, top - tip);
      canvas.fill();
    }
  }
}
