import { useEffect, useMemo, useState } from "preact/hooks";
import { useLive } from "../api/useLive";
import { formatNumber } from "../ui/format";
import { sortRows } from "../ui/sort";
import { UserText } from "../ui/Text";
import { Chart } from "./Chart";
import { type Curve, detailRange, withDetail } from "./curve";
import { mapFewAtOnce, readCurves, type Run } from "./curveStore";
import type { Range, Series } from "./series";

const DETAIL_POINTS = 6000;
/** A curve without steps cannot be read in part. */
const STEPLESS_DETAIL_POINTS = 100_000;
const DETAIL_DELAY_MS = 120;
const DETAIL_REFRESH_MS = 2000;

interface Props {
  name: string;
  runs: Run[];
  curves: Map<bigint, Curve>;
  /** If its one curve is a mean of ranks: the names of their own curves. */
  ranks?: string[];
  log: boolean;
  height?: number;
}

/** Once a zoom has come to rest: a closer look at that range of the curves that were thinned. */
function useDetail({ name, runs, curves }: Props, zoom: Range | undefined) {
  const [range, setRange] = useState<Range>();
  useEffect(() => {
    const timer = setTimeout(() => setRange(zoom), DETAIL_DELAY_MS);
    return () => clearTimeout(timer);
  }, [zoom]);
  const thinned = runs.filter(({ id }) => {
    const curve = curves.get(id);
    return range && curve && curve.x.length < curve.total;
  });
  const stepless = thinned.every(({ id }) => curves.get(id)?.stepless);
  const steps = range && !stepless ? detailRange(range) : undefined;
  const points = stepless ? STEPLESS_DETAIL_POINTS : DETAIL_POINTS;
  const maxPoints = Math.ceil(points / Math.sqrt(thinned.length));
  const { data } = useLive(
    async (signal) => {
      const details = await mapFewAtOnce(thinned, async ({ id, mlflowRun: run }) => {
        const read = await readCurves(id, { names: [name], maxPoints, steps, run }, signal);
        return [id, read.curves.get(name)] as const;
      });
      return new Map(details);
    },
    [steps?.join(), thinned.map(({ id }) => id).join()],
    { refresh: thinned.some(({ live }) => live) ? DETAIL_REFRESH_MS : "never", keepPrevious: true },
  );
  return zoom && data;
}

/** Each rank's own curve, if they are `wanted`. */
function useRanks({ runs: [run], ranks = [] }: Props, wanted: boolean): Series[] | undefined {
  return useLive(
    async (signal) => {
      if (!run || !wanted) return undefined;
      const maxPoints = Math.ceil(DETAIL_POINTS / Math.sqrt(ranks.length));
      const { curves } = await readCurves(run.id, { names: ranks, maxPoints }, signal);
      const series = [...curves].map(([name, { x, y }]) => ({
        label: `rank ${name.split("-").at(-1)}`,
        x,
        y,
      }));
      return sortRows(series, ({ label }) => label, false);
    },
    [run?.id, wanted, ranks.join()],
    { refresh: wanted && run?.live ? DETAIL_REFRESH_MS : "never" },
  ).data;
}

/** The value of a metric that one run has reported once, which needs no chart. */
export function loneValue(runs: Run[], curves: Map<bigint, Curve>): number | undefined {
  const [curve] = curves.values();
  return runs.length === 1 && curve?.total === 1 ? curve.last : undefined;
}

/** One metric, with a curve for each run that has it. */
export function CurveCard(props: Props) {
  const { name, runs, curves, ranks = [], log, height = 200 } = props;
  const [zoom, setZoom] = useState<Range>();
  const details = useDetail(props, zoom);
  const [byRank, setByRank] = useState(false);
  const ofRanks = useRanks(props, byRank);
  const series = useMemo(
    () =>
      runs.flatMap(({ id, label, color, best }, index) => {
        const curve = curves.get(id);
        if (!curve) return [];
        const { x, y } = withDetail(curve, details?.get(id));
        return { label: runs.length > 1 ? label : name, color: color ?? index, best, x, y };
      }),
    [
      details,
      ...runs.flatMap(({ id, label, color, best }) => [curves.get(id), label, color, best]),
    ],
  );
  const all = [...curves.values()];
  const only = runs.length === 1 ? all[0] : undefined;
  const value = loneValue(runs, curves);
  const stepless = all.every((curve) => curve.stepless);
  const means = [...new Set(all.flatMap(({ meanOf }) => meanOf ?? []))];
  return (
    <figure
      class="card curve"
      data-metric={name}
      data-total={all.reduce((sum, { total }) => sum + total, 0)}
    >
      <figcaption>
        <UserText>{name}</UserText>
        {stepless && value === undefined && <small class="muted">in the order reported</small>}
        {means.length > 0 && !ofRanks && <small class="muted">mean of {means.join(" or ")}</small>}
        {ranks.length > 0 && (
          <button
            type="button"
            class="button curve-ranks"
            aria-pressed={byRank}
            onClick={() => setByRank(!byRank)}
          >
            Each rank
          </button>
        )}
        {only && only.total > 1 && !ofRanks && (
          <span class="curve-last num">{formatNumber(only.last)}</span>
        )}
      </figcaption>
      {value !== undefined && !ofRanks ? (
        <p class="curve-single num">{formatNumber(value, 6)}</p>
      ) : (
        <Chart
          label={name}
          series={ofRanks ?? series}
          height={height}
          xLabel={stepless ? "point" : "step"}
          yLog={log}
          onZoom={setZoom}
        />
      )}
    </figure>
  );
}
