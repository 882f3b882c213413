import { useMemo } from "preact/hooks";
import { api, collect } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { queryParam } from "../app/router";
import { MetricCurves } from "../chart/MetricCurves";
import { seriesColor } from "../chart/series";
import type { Job } from "../gen/muster/v1/job_pb";
import { plural, withoutControls } from "../ui/format";
import { Section } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { UserText } from "../ui/Text";
import { goalOfQuery } from "./goal";
import { GoalPicker } from "./GoalPicker";
import { overlayOf } from "./overlay";
import { ParamCharts } from "./ParamCharts";
import { type Columns, columnsOf, type Ranking, rankingOf, type Run, runLabel } from "./runs";
import { RunTable } from "./RunTable";
import { scatterOf } from "./scatter";
import "./Comparison.css";

function SharedParams({ shared }: Pick<Columns, "shared">) {
  return (
    <details class="shared-params">
      <summary>The same in all runs: {plural(shared.length, "parameter")}</summary>
      <dl class="facts">
        {shared.flatMap(([name, value]) => [
          <dt key={`name ${name}`}>
            <UserText>{name}</UserText>
          </dt>,
          <dd key={`value ${name}`}>
            <UserText wrap>{value}</UserText>
          </dd>,
        ])}
      </dl>
    </details>
  );
}

interface CurvesProps {
  ranking: Ranking;
  colors: Map<bigint, number>;
  params: readonly string[];
  first: string | undefined;
}

function Curves({ ranking, colors, params, first }: CurvesProps) {
  const drawn = ranking.runs
    .filter(({ job }) => colors.has(job.id))
    .sort((a, b) => Number(a.job.id - b.job.id))
    .map((run) => ({
      id: run.job.id,
      label: withoutControls(runLabel(run, params)),
      live: !hasEnded(run.job),
      color: colors.get(run.job.id) ?? 0,
      best: run === ranking.best,
    }));
  if (drawn.length === 0) return <p class="muted">Tick runs in the table to draw their curves.</p>;
  return (
    <>
      <ul class="run-legend" aria-label="Drawn runs">
        {drawn.map((run) => (
          <li key={String(run.id)}>
            <i style={{ background: seriesColor(run.color) }} />
            <UserText>{run.label}</UserText>
          </li>
        ))}
      </ul>
      <MetricCurves runs={drawn} first={first} />
    </>
  );
}

/** Of the two runs that are ticked, or else of the two best. */
function DiffLink({ runs, ticked }: { runs: readonly Run[]; ticked: bigint[] }) {
  const pair = ticked.length === 2 ? ticked : runs.slice(0, 2).map(({ job }) => job.id);
  const [a, b] = pair.toSorted((a, b) => Number(a - b));
  if (!a || !b) return null;
  return (
    <a class="button" href={paths.diff(a, b)}>
      Diff of {String(a)} and {String(b)}
    </a>
  );
}

function Runs({ ranking, noun }: { ranking: Ranking; noun: string }) {
  const { runs, goal } = ranking;
  const columns = useMemo(() => columnsOf(runs), [runs]);
  const overlay = overlayOf(queryParam("runs"), runs);
  const hasMetrics = columns.metrics.length > 0;
  const plotted = useMemo(
    () => columns.params.filter((name) => scatterOf(runs, name).points.length > 1),
    [runs],
  );
  return (
    <>
      <Section
        title={plural(runs.length, noun)}
        actions={<DiffLink runs={runs} ticked={[...overlay.colors.keys()]} />}
      >
        {hasMetrics && <GoalPicker ranking={ranking} metrics={columns.metrics} />}
        <RunTable ranking={ranking} columns={columns} overlay={overlay} />
        {columns.shared.length > 0 && <SharedParams shared={columns.shared} />}
      </Section>
      {hasMetrics ? (
        <Section title="Curves">
          <Curves
            ranking={ranking}
            colors={overlay.colors}
            params={columns.params}
            first={goal?.metric}
          />
        </Section>
      ) : (
        <p class="muted">
          None of these has reported a metric. A script does so with <code>muster.log()</code> or
          MLflow.
        </p>
      )}
      {goal && plotted.length > 0 && (
        <Section
          title={
            <>
              Parameters against <UserText>{goal.metric}</UserText>
            </>
          }
        >
          <ParamCharts ranking={ranking} goal={goal} params={plotted} />
        </Section>
      )}
    </>
  );
}

/** Never true of an array, whose id is not among its runs. */
function allHaveEnded(ids: readonly bigint[], runs: readonly Run[]): boolean {
  const ended = new Set(runs.filter(({ job }) => hasEnded(job)).map(({ job }) => job.id));
  return ids.every((id) => ended.has(id));
}

interface ComparisonProps {
  ids?: bigint[];
  experiment?: string;
  sweep?: Job | undefined;
}

/** Jobs side by side. Keeps `sort`, `goal`, `by` and `runs` in the query. */
export function Comparison({ ids = [], experiment = "", sweep }: ComparisonProps) {
  const [wanted, by] = [queryParam("goal"), queryParam("by")];
  const live = useLive<Ranking>(
    async (signal, previous) => {
      if (previous && !experiment && allHaveEnded(ids, previous.runs)) return previous;
      const request = { ids, experiment, goal: goalOfQuery(wanted, by) };
      return rankingOf(await collect(api.experiments.compareJobs(request, { signal })));
    },
    [ids.join(), experiment, wanted, by],
    { refresh: sweep && hasEnded(sweep) ? "never" : "revision", keepPrevious: true },
  );
  return (
    <Loaded live={live}>
      {(ranking) =>
        ranking.runs.length > 0 ? (
          <Runs ranking={ranking} noun={sweep ? "trial" : "run"} />
        ) : (
          <Empty title="No runs yet">
            <p>
              {experiment
                ? "Submit a job with this as its experiment, and it shows here."
                : "Each shows here once its turn has come."}
            </p>
          </Empty>
        )
      }
    </Loaded>
  );
}
