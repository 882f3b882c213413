import { formatNumber, formatTime } from "../ui/format";
import { UserText } from "../ui/Text";
import { seriesColor, valueAt } from "./series";
import type { Hit, View } from "./view";

const MOST_ROWS = 8;

function describeX(view: View, x: number): string {
  if (view.xTime) return formatTime(x * 1000);
  return view.xCategories?.[x] ?? (view.formatX ?? formatNumber)(x);
}

interface Props {
  view: View;
  /** Nearest first. */
  hits: Hit[];
  xLabel: string | undefined;
  /** The element that covers the plot. */
  plot: HTMLElement;
}

/** The values under the pointer. */
export function Readout({ view, hits, xLabel, plot }: Props) {
  const [nearest] = hits;
  if (!nearest) return null;
  const rows = hits
    .slice(0, MOST_ROWS)
    .sort((a, b) => b.up - a.up)
    .flatMap((hit) => {
      const series = view.series[hit.series];
      if (!series) return [];
      const [x, y] = [valueAt(series.x, hit.point), valueAt(series.y, hit.point)];
      const label = series.pointLabels?.[hit.point] ?? series.label;
      return { hit, x, y, label, background: seriesColor(series.color ?? hit.series) };
    });
  const x = rows.find((row) => row.hit === nearest)?.x ?? NaN;
  const { left, top, width, height } = plot.style;
  const formatY = (y: number) =>
    Number.isFinite(y) && view.formatY ? view.formatY(y) : formatNumber(y, 5);
  const toTheLeft = nearest.across > 0.5;
  const percent = (share: number) => `${Math.min(Math.max(share, 0), 1) * 100}%`;
  return (
    <div
      class="chart-overlay"
      data-side={toTheLeft ? "left" : "right"}
      style={{ left, top, width, height }}
    >
      {rows.map(({ hit, background }) => (
        <span
          key={hit.series}
          class="chart-point"
          hidden={hit.across < 0 || hit.across > 1}
          style={{ left: percent(hit.across), top: percent(1 - hit.up), background }}
        />
      ))}
      <div style={{ flexBasis: percent(toTheLeft ? 1 - nearest.across : nearest.across) }} />
      <div class="chart-readout">
        <div class="chart-readout-title">
          <UserText>{`${xLabel ?? ""} ${describeX(view, x)}`}</UserText>
        </div>
        {rows.map((row) => (
          <div key={row.hit.series} class="chart-readout-row" data-nearest={row.hit === nearest}>
            <span class="chart-swatch" style={{ background: row.background }} />
            <UserText>{row.label}</UserText>
            {row.x !== x && <small>at {describeX(view, row.x)}</small>}
            <b>{formatY(row.y)}</b>
          </div>
        ))}
        {hits.length > MOST_ROWS && <small>and {hits.length - MOST_ROWS} more</small>}
      </div>
    </div>
  );
}
