import { useState } from "preact/hooks";
import { paths } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import { seriesColor } from "../chart/series";
import { type Job, JobState } from "../gen/muster/v1/job_pb";
import { Badge, StateBadge } from "../ui/Badge";
import { formatCount, formatDuration, toMillis } from "../ui/format";
import type { Sort } from "../ui/sort";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { LastAndBest, MISSING, Value } from "./cells";
import { MAX_CURVES, type Overlay } from "./overlay";
import type { Goal } from "./goal";
import { type Columns, numberIn, type Ranking, type Run, runName } from "./runs";

const ROWS_AT_FIRST = 50;

function secondsOf(job: Job): number | undefined {
  const start = job.attempts.at(-1)?.startTime;
  return start && ((job.endTime ? toMillis(job.endTime) : Date.now()) - toMillis(start)) / 1000;
}

function metricColumn(name: string): Column<Run> {
  return {
    key: `metric.${name}`,
    header: <UserText>{name}</UserText>,
    class: "num",
    sortValue: (run) => run.metrics.get(name)?.last,
    cell: (run) => <LastAndBest summary={run.metrics.get(name)} />,
  };
}

/** The value that the ranking goes by, and then the other. */
function goalColumns({ metric, byBest }: Goal): Column<Run>[] {
  const parts = byBest ? (["best", "last"] as const) : (["last", "best"] as const);
  return parts.map((part, index) => ({
    key: `${part === "last" ? "metric" : "best"}.${metric}`,
    header: <UserText>{`${part} ${metric}`}</UserText>,
    class: index === 0 ? "num goal" : "num",
    sortValue: (run) => run.metrics.get(metric)?.[part],
    cell: (run) => <Value value={run.metrics.get(metric)?.[part]} />,
  }));
}

function paramColumn(name: string): Column<Run> {
  return {
    key: `param.${name}`,
    header: <UserText>{name}</UserText>,
    class: "param",
    sortValue: (run) => {
      const value = run.params.get(name);
      return value && (numberIn(value) ?? value);
    },
    cell: (run) => {
      const value = run.params.get(name);
      return value === undefined ? MISSING : <UserText>{value}</UserText>;
    },
  };
}

function drawnColumn(overlay: Overlay): Column<Run> {
  return {
    key: "drawn",
    header: <span class="visually-hidden">Curves</span>,
    class: "drawn",
    cell: ({ job }) => {
      const color = overlay.colors.get(job.id);
      return (
        <input
          type="checkbox"
          aria-label={`Draw job ${job.id}`}
          checked={color !== undefined}
          disabled={color === undefined && overlay.colors.size >= MAX_CURVES}
          style={{ accentColor: seriesColor(color ?? 0) }}
          onChange={() => setQuery({ runs: overlay.toggled(job.id) })}
        />
      );
    },
  };
}

function ownColumns(best: Run | undefined): Column<Run>[] {
  return [
    {
      key: "id",
      header: "Job",
      sortValue: ({ job }) => job.id,
      cell: (run) => (
        <span class="run-id">
          <a href={paths.job(run.job.id)}>{String(run.job.id)}</a>
          {run === best && <Badge tone="good">Best</Badge>}
        </span>
      ),
    },
    {
      key: "name",
      header: "Name",
      class: "wide-only",
      sortValue: ({ job }) => runName(job),
      cell: ({ job }) => (
        <a href={paths.job(job.id)}>
          <UserText>{runName(job)}</UserText>
        </a>
      ),
    },
  ];
}

const PROGRESS_COLUMNS: Column<Run>[] = [
  {
    key: "state",
    header: "State",
    sortValue: ({ job }) => JobState[job.state],
    cell: ({ job }) => <StateBadge job={job} />,
  },
  {
    key: "time",
    header: "Time",
    class: "num",
    sortValue: ({ job }) => secondsOf(job),
    cell: ({ job }) => {
      const seconds = secondsOf(job);
      return seconds === undefined ? MISSING : formatDuration(seconds);
    },
  },
];

interface RunTableProps {
  ranking: Ranking;
  columns: Columns;
  overlay: Overlay;
}

/** Best first, until the user sorts it. The goal comes early, so that a phone shows it. */
export function RunTable({ ranking, columns, overlay }: RunTableProps) {
  const { goal } = ranking;
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const param = queryParam("sort");
  const sort: Sort = { key: param.replace(/^-/, ""), descending: param.startsWith("-") };
  const others = columns.metrics.filter((name) => name !== goal?.metric);
  return (
    <>
      <Table
        label="Runs"
        class="run-table"
        columns={[
          ...(columns.metrics.length > 0 ? [drawnColumn(overlay)] : []),
          ...ownColumns(ranking.best),
          ...(goal ? goalColumns(goal) : []),
          ...columns.params.map(paramColumn),
          ...PROGRESS_COLUMNS,
          ...others.map(metricColumn),
        ]}
        rows={ranking.runs}
        rowKey={({ job }) => String(job.id)}
        rowClass={(run) => (run === ranking.best ? "best" : undefined)}
        sort={sort}
        onSort={({ key, descending }) => setQuery({ sort: descending ? `-${key}` : key })}
        limit={limit}
      />
      {ranking.runs.length > limit && (
        <div class="row">
          <button type="button" class="button" onClick={() => setLimit(limit * 3)}>
            Show more runs
          </button>
          <span class="muted">
            These are the first {formatCount(limit)} of {formatCount(ranking.runs.length)}.
          </span>
        </div>
      )}
    </>
  );
}
