import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import "uplot/dist/uPlot.min.css";
import { theme } from "../app/theme";
import { UserText } from "../ui/Text";
import { Axis, zoomed } from "./axis";
import { listenForGestures, zoomByKey } from "./gestures";
import { Plot } from "./plot";
import { Readout } from "./Readout";
import { type Range, type Series, seriesColor } from "./series";
import { hitsAt, makeView, type Pointer, type ViewOptions } from "./view";
import "./Chart.css";

interface ChartProps extends ViewOptions {
  /** For screen readers. */
  label: string;
  height?: number;
  /** Names x in the read-out. */
  xLabel?: string;
  legend?: boolean;
  /** A click on a point. Both are indices. */
  onPick?: (series: number, point: number) => void;
  /** The range of x in view, or undefined for all of it. */
  onZoom?: (range: Range | undefined) => void;
}

function Legend({ series }: { series: Series[] }) {
  return (
    <ul class="chart-legend">
      {series.map(({ label, color }, index) => (
        <li key={index}>
          <span class="chart-swatch" style={{ background: seriesColor(color ?? index) }} />
          <UserText>{label}</UserText>
        </li>
      ))}
    </ul>
  );
}

/** Curves, a scatter or stacked areas, as wide as its parent, with a read-out and a zoom. */
export function Chart(props: ChartProps) {
  const { series, kind, xTime, xCategories, xLog, yLog, height = 220 } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | undefined>(undefined);
  const [pointer, setPointer] = useState<Pointer>();
  const [zoom, setZoom] = useState<Range>();
  const axes = [kind, xTime, xLog, yLog, xCategories !== undefined];
  const view = useMemo(
    () => makeView(props, zoom),
    [series, zoom, xCategories, props.yMin, props.yMax, ...axes],
  );
  const hits = pointer ? hitsAt(view, pointer) : [];
  const latest = useRef({ view, hits, props });
  latest.current = { view, hits, props };

  function zoomTo(from: number, to: number) {
    const { wholeX } = latest.current.view;
    setZoom((old) => zoomed(old ? new Axis(old, wholeX.log, 0) : wholeX, wholeX, from, to));
  }

  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const made = new Plot(element, view, height, { onPoint: setPointer, onSelect: zoomTo });
    listenForGestures(made.overlay, zoomTo);
    made.overlay.addEventListener("click", () => {
      const [nearest] = latest.current.hits;
      if (nearest) latest.current.props.onPick?.(nearest.series, nearest.point);
    });
    const observer = new ResizeObserver(() => made.resize(element.clientWidth, height));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [height, ...axes]);

  useLayoutEffect(() => plot.current?.show(view), [view, theme.value]);
  useLayoutEffect(() => setZoom(undefined), [props.xLabel, xLog]);
  useEffect(() => props.onZoom?.(zoom), [zoom]);

  return (
    <div class="chart-frame">
      <div
        ref={host}
        class="chart"
        role="img"
        aria-label={props.label}
        aria-keyshortcuts="+ - 0 ArrowLeft ArrowRight"
        tabIndex={0}
        data-points={series.reduce((sum, { x }) => sum + x.length, 0)}
        data-range={zoom?.join(" ")}
        data-pickable={props.onPick !== undefined && hits.length > 0}
        style={{ height: `${height}px` }}
        onKeyDown={(event) => {
          const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
          if (plain && zoomByKey(zoomTo, event.key)) event.preventDefault();
        }}
      />
      {plot.current && (
        <Readout view={view} hits={hits} xLabel={props.xLabel} plot={plot.current.overlay} />
      )}
      {zoom && (
        <button
          type="button"
          class="button chart-reset"
          style={{ top: `${height - 54}px` }}
          onClick={() => setZoom(undefined)}
        >
          Reset zoom
        </button>
      )}
      {props.legend && <Legend series={series} />}
    </div>
  );
}
