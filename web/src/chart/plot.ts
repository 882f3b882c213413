import uPlot from "uplot";
import type { Axis } from "./axis";
import { Painter } from "./draw";
import { formatTicks } from "./ticks";
import type { Pointer, View } from "./view";

const FONT = "11px system-ui, sans-serif";
const CHARACTER_WIDTH = 6.4;
const TICK_SPACE = { x: 68, y: 28 };
const DAY = "{MMM} {D}";
/** As uPlot wants them: for ticks this many seconds apart, the usual label and a new day's. */
const TIME_LABELS = [
  [86400, DAY, null, null, null, null, null, null, 0],
  [60, "{HH}:{mm}", null, null, null, null, null, null, 0],
  [0.001, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 0],
];

export interface PlotEvents {
  onPoint(pointer: Pointer | undefined): void;
  /** A range was dragged out, given in shares of the width. */
  onSelect(from: number, to: number): void;
}

function labels(axis: Axis, places: number[], format?: (value: number) => string): string[] {
  const values = places.map((place) => Number(axis.value(place).toPrecision(12)));
  return format ? values.map((value) => format(value)) : formatTicks(values);
}

function shortened(text: string, pixels: number): string {
  const most = Math.max(2, Math.floor(pixels / CHARACTER_WIDTH) - 1);
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** A uPlot that shows a View. What kind of axes it has is settled by the first. */
export class Plot {
  private readonly plot: uPlot;
  /** A canvas knows no CSS variables, so this element resolves them. */
  private readonly probe = document.createElement("span");

  constructor(
    parent: HTMLElement,
    private view: View,
    height: number,
    events: PlotEvents,
  ) {
    parent.append(this.probe);
    const scale = (side: "x" | "y"): uPlot.Scale => ({
      time: side === "x" && view.xTime === true,
      range: () => [this.view[side].min, this.view[side].max],
    });
    const options: uPlot.Options = {
      width: parent.clientWidth,
      height,
      padding: [8, 18, 0, 0],
      legend: { show: false },
      scales: { x: scale("x"), y: scale("y") },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [this.xAxis(), this.yAxis()],
      cursor: {
        x: view.kind !== "scatter",
        y: false,
        points: { show: false },
        drag: { x: true, y: false, setScale: false, dist: 6 },
      },
      hooks: {
        draw: [
          ({ ctx, bbox }) => {
            new Painter(ctx, bbox, this.view, (color) => this.resolve(color)).paint();
          },
        ],
        setCursor: [
          ({ cursor: { left = -1, top = -1 }, bbox }) => {
            const [width, height] = [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];
            const pointer = { across: left / width, up: 1 - top / height, width, height };
            events.onPoint(left < 0 ? undefined : pointer);
          },
        ],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            const whole = plot.over.clientWidth;
            if (width > 0) events.onSelect(left / whole, (left + width) / whole);
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
          },
        ],
      },
    };
    this.plot = new uPlot(options, this.corners(), parent);
  }

  /** Covers the area inside the axes. */
  get overlay(): HTMLElement {
    return this.plot.over;
  }

  show(view: View): void {
    this.view = view;
    this.plot.setData(this.corners());
    // New data alone does not label the axes anew while their ranges stay the same.
    this.plot.redraw(false, true);
  }

  resize(width: number, height: number): void {
    if (width !== this.plot.width || height !== this.plot.height)
      this.plot.setSize({ width, height });
  }

  destroy(): void {
    this.plot.destroy();
    this.probe.remove();
  }

  /** All that uPlot needs to know of the data. */
  private corners(): uPlot.AlignedData {
    const { x, y } = this.view;
    return [
      [x.min, x.max],
      [y.min, y.max],
    ];
  }

  private resolve(color: string): string {
    this.probe.style.color = color;
    return getComputedStyle(this.probe).color;
  }

  private axis(side: "x" | "y"): uPlot.Axis {
    const axis: uPlot.Axis = {
      font: FONT,
      space: TICK_SPACE[side],
      gap: 6,
      stroke: () => this.resolve("var(--muted)"),
      grid: { show: side === "y", width: 1, stroke: () => this.resolve("var(--border)") },
      ticks: { show: false },
    };
    if (this.view[side].log) {
      axis.splits = ({ width, height }) => {
        const room = (side === "x" ? width : height) / TICK_SPACE[side];
        return this.view[side].logTicks(Math.max(2, Math.floor(room)));
      };
    }
    return axis;
  }

  private xAxis(): uPlot.Axis {
    const axis = { ...this.axis("x"), size: 24 };
    if (this.view.xTime) return { ...axis, values: TIME_LABELS };
    if (this.view.xCategories) {
      const names = () => this.view.xCategories ?? [];
      const room = (plot: uPlot) =>
        plot.bbox.width / uPlot.pxRatio / (this.view.x.max - this.view.x.min);
      const stride = (plot: uPlot) => Math.max(1, Math.ceil(40 / room(plot)));
      const inView = (place: number) => place >= this.view.x.min && place <= this.view.x.max;
      return {
        ...axis,
        splits: (plot) => [...names().keys()].filter((i) => inView(i) && i % stride(plot) === 0),
        values: (plot, places) =>
          places.map((place) => shortened(names()[place] ?? "", room(plot) * stride(plot))),
      };
    }
    return {
      ...axis,
      values: (_, places) => {
        // There is no step between two steps.
        const whole =
          this.view.kind === "lines" &&
          this.view.series.every(({ x }) => Number.isInteger(x[0] ?? 0));
        return labels(this.view.x, places, this.view.formatX).map((label, i) =>
          whole && !this.view.x.log && !Number.isInteger(places[i]) ? "" : label,
        );
      },
    };
  }

  private yAxis(): uPlot.Axis {
    return {
      ...this.axis("y"),
      values: (_, places) => labels(this.view.y, places, this.view.formatY),
      size: (_, values: string[] | null) =>
        Math.ceil(12 + CHARACTER_WIDTH * Math.max(4, ...(values ?? []).map((text) => text.length))),
    };
  }
}
