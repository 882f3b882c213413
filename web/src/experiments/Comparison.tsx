import { useMemo } from "preact/hooks";
import { api, collect } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { queryParam, setQuery } from "../app/router";
import { MetricCurves } from "../chart/MetricCurves";
import { seriesColor } from "../chart/series";
import type { Job } from "../gen/muster/v1/job_pb";
import { plural, withoutControls } from "../ui/format";
import { Section } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { chooseGoal, type Goal, goalParam, guessedGoal, rank, type Ranking } from "./goal";
import { overlayOf } from "./overlay";
import { ParamCharts } from "./ParamCharts";
import { type Columns, columnsOf, type Run, runLabel, runOf } from "./runs";
import { RunTable } from "./RunTable";
import { scatterOf } from "./scatter";
import "./Comparison.css";

function GoalPicker({ goal, metrics }: { goal: Goal; metrics: readonly string[] }) {
  const choose = (next: Goal) => setQuery({ goal: goalParam(next), sort: undefined });
  return (
    <>
      <span class="muted">Best is</span>
      <Segmented
        label="Direction"
        options={[
          [true, "highest"],
          [false, "lowest"],
        ]}
        value={goal.maximize}
        onChange={(maximize) => choose({ ...goal, maximize })}
      />
      <select
        class="goal-metric"
        aria-label="Goal metric"
        value={goal.metric}
        onChange={(event) => choose(guessedGoal(event.currentTarget.value))}
      >
        {[...new Set([...metrics, goal.metric])].map((name) => (
          <option key={name} value={name}>
            {withoutControls(name)}
          </option>
        ))}
      </select>
    </>
  );
}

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
  first: string;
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

function Runs({ runs, sweep }: { runs: Run[]; sweep: Job | undefined }) {
  const columns = useMemo(() => columnsOf(runs), [runs]);
  const goal = chooseGoal(queryParam("goal"), columns.metrics, sweep, runs);
  const ranking = useMemo(
    () => rank(runs, goal, sweep),
    [runs, goal && goalParam(goal), sweep?.elements?.bestId],
  );
  const overlay = overlayOf(queryParam("runs"), ranking.runs);
  const hasMetrics = goal !== undefined && columns.metrics.length > 0;
  const plotted = useMemo(
    () =>
      goal ? columns.params.filter((name) => scatterOf(runs, name, goal).points.length > 1) : [],
    [runs, goal?.metric],
  );
  return (
    <>
      <Section
        title={plural(runs.length, sweep ? "trial" : "run")}
        actions={goal && <GoalPicker goal={goal} metrics={columns.metrics} />}
      >
        <RunTable ranking={ranking} columns={columns} goal={goal} overlay={overlay} />
        {columns.shared.length > 0 && <SharedParams shared={columns.shared} />}
      </Section>
      {hasMetrics ? (
        <Section title="Curves">
          <Curves
            ranking={ranking}
            colors={overlay.colors}
            params={columns.params}
            first={goal.metric}
          />
        </Section>
      ) : (
        <p class="muted">
          None of these has reported a metric. A script does so with <code>muster.log()</code> or
          MLflow.
        </p>
      )}
      {hasMetrics && plotted.length > 0 && (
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
  /** From GetJob, which alone names its best trial. */
  sweep?: Job | undefined;
}

/** Jobs side by side. Keeps `sort`, `goal` and `runs` in the query. */
export function Comparison({ ids = [], experiment = "", sweep }: ComparisonProps) {
  const live = useLive<Run[]>(
    async (signal, previous) => {
      if (previous && !experiment && allHaveEnded(ids, previous)) return previous;
      const stream = api.experiments.compareJobs({ ids, experiment }, { signal });
      return (await collect(stream)).flatMap(runOf);
    },
    [ids.join(), experiment],
    { refresh: sweep && hasEnded(sweep) ? "never" : "revision" },
  );
  return (
    <Loaded live={live}>
      {(runs) =>
        runs.length > 0 ? (
          <Runs runs={runs} sweep={sweep} />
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
