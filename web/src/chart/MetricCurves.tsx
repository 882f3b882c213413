import { useMemo, useState } from "preact/hooks";
import { useLive } from "../api/useLive";
import { queryParam, setQuery } from "../app/router";
import { formatCount, plural } from "../ui/format";
import { Empty, Loaded, Notice } from "../ui/States";
import { UserText } from "../ui/Text";
import { CurveCard, loneValue } from "./CurveCard";
import { CurveStore, type Metrics, type Run } from "./curveStore";
import "./MetricCurves.css";

const REFRESH_MS = 1000;
const CARDS_AT_A_TIME = 12;
const TALL_CHART = 340;
const collator = new Intl.Collator("en", { numeric: true });

/** Among hundreds of metrics, people look for the loss and the accuracy first. */
function inOrder(names: string[], first: string | undefined): string[] {
  const rank = (name: string) =>
    [name === first, name === "loss", name === "accuracy", /loss|acc/i.test(name), true].indexOf(
      true,
    );
  return names.toSorted((a, b) => rank(a) - rank(b) || collator.compare(a, b));
}

function useMetrics(runs: Run[], first: string | undefined, filter: string, count: number) {
  const store = useMemo(() => new CurveStore(), []);
  const matching = (names: string[]) =>
    names.filter((name) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const choose = (names: string[]) => inOrder(matching(names), first).slice(0, count);
  const metrics = useLive(
    (signal) => store.read(runs, choose, signal),
    [runs.map(({ id }) => id).join(), first, filter, count],
    { refresh: runs.some(({ live }) => live) ? REFRESH_MS : "never", keepPrevious: true },
  );
  return { metrics, matches: matching(metrics.data?.names ?? []).length };
}

/** A job's few most telling curves, or nothing if it has none. */
export function LeadingCurves({ run, count }: { run: Run; count: number }) {
  const shown = useMetrics([run], undefined, "", count).metrics.data?.shown ?? [];
  if (shown.length === 0) return null;
  return (
    <div class="curves leading">
      {shown.map(({ name, curves }) => (
        <CurveCard key={name} name={name} runs={[run]} curves={curves} log={false} />
      ))}
    </div>
  );
}

function NoMetrics({ live }: { live: boolean }) {
  return (
    <Empty title={live ? "No metrics yet" : "No metrics were reported"}>
      <p>
        A job reports them with <code>muster.log(loss=0.3)</code>, through MLflow, or as JSON lines
        in <code>$MUSTER_EVENTS</code>.
      </p>
    </Empty>
  );
}

interface CardsProps {
  runs: Run[];
  metrics: Metrics["shown"];
  log: boolean;
}

/** Lone values come first, as small tiles, so that none takes the room of a chart. */
function Cards({ runs, metrics, log }: CardsProps) {
  const values = metrics.filter(({ curves }) => loneValue(runs, curves) !== undefined);
  const charts = metrics.filter((metric) => !values.includes(metric));
  const height = charts.length > 2 ? undefined : TALL_CHART;
  const card = ({ name, curves, ranks }: Metrics["shown"][number]) => (
    <CurveCard
      key={name}
      name={name}
      runs={runs}
      curves={curves}
      ranks={ranks}
      log={log}
      height={height}
    />
  );
  return (
    <>
      {values.length > 0 && <div class="curves values">{values.map(card)}</div>}
      {charts.length > 0 && <div class="curves">{charts.map(card)}</div>}
    </>
  );
}

/**
 * A chart for each metric of these runs, overlaid. `first` names the one to put first. Keeps
 * `metric` and `scale` in the query.
 */
export function MetricCurves({ runs, first }: { runs: Run[]; first?: string }) {
  const filter = queryParam("metric");
  const [count, setCount] = useState(CARDS_AT_A_TIME);
  const log = queryParam("scale") === "log";
  const { metrics, matches } = useMetrics(runs, first, filter, count);
  return (
    <Loaded live={metrics}>
      {({ names, shown, warnings }) => (
        <div class="stack">
          {runs.length === 1 && warnings.length > 0 && (
            <Notice tone="warn">
              <UserText wrap>{warnings.join("\n")}</UserText>
            </Notice>
          )}
          {names.length === 0 ? (
            <NoMetrics live={runs.some(({ live }) => live)} />
          ) : (
            <div class="row">
              <input
                type="search"
                aria-label="Filter the metrics"
                placeholder={`Filter ${plural(names.length, "metric")}`}
                value={filter}
                onInput={(event) => setQuery({ metric: event.currentTarget.value })}
              />
              <button
                type="button"
                class="button"
                aria-pressed={log}
                onClick={() => setQuery({ scale: log ? undefined : "log" })}
              >
                Log scale
              </button>
              <small class="muted wide-only curves-hint">
                Drag or Ctrl+wheel to zoom, Shift+wheel to pan, double-click to reset
              </small>
            </div>
          )}
          {names.length > 0 && matches === 0 && <Empty title="No metric has that in its name" />}
          <Cards runs={runs} metrics={shown} log={log} />
          {matches > count && (
            <div class="row">
              <button
                type="button"
                class="button"
                onClick={() => setCount(count + CARDS_AT_A_TIME)}
              >
                Show more
              </button>
              <span class="muted">
                {formatCount(count)} of {formatCount(matches)}
              </span>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
