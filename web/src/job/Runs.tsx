import { useState } from "preact/hooks";
import { hasEnded } from "../api/jobState";
import { paths, withQuery } from "../app/paths";
import { hrefWith, queryParam } from "../app/router";
import { MetricCurves } from "../chart/MetricCurves";
import { LastAndBest, MISSING } from "../experiments/cells";
import { paramText } from "../experiments/runs";
import { pathParam } from "../files/filePaths";
import type { Run } from "../gen/muster/v1/experiment_service_pb";
import type { Job } from "../gen/muster/v1/job_pb";
import { Badge, type Tone } from "../ui/Badge";
import { formatCount } from "../ui/format";
import { Section } from "../ui/Page";
import { Empty } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { Card } from "./Details";
import { Pairs } from "./Parameters";
import { type NestedRun, tellingNames } from "./runTree";
import "./Runs.css";

const ROWS_AT_FIRST = 100;
const COLUMNS_OF_A_KIND = 3;
const DEEPEST_INDENT = 6;

const STATUSES = new Map<string, [label: string, tone: Tone]>([
  ["RUNNING", ["Running", "info"]],
  ["FINISHED", ["Finished", "good"]],
  ["FAILED", ["Failed", "bad"]],
  ["KILLED", ["Killed", "neutral"]],
]);

const nameOf = (run: Run) => run.name || run.id;

/** A user's names may be `constructor` or the like. */
const own = <Value,>(record: Record<string, Value>, name: string) =>
  Object.hasOwn(record, name) ? record[name] : undefined;

function Status({ run }: { run: Run }) {
  const [label, tone] = STATUSES.get(run.status) ?? [run.status, "neutral"];
  return (
    <Badge tone={tone}>
      <UserText>{label}</UserText>
    </Badge>
  );
}

function filesHref(job: Job, { folder }: Run): string {
  const path = folder === "." ? "" : pathParam(new TextEncoder().encode(folder));
  return withQuery(paths.job(job.id, "outputs"), { folder: path });
}

function columnsOf(job: Job, runs: readonly NestedRun[]): Column<NestedRun>[] {
  const telling = (part: "params" | "metrics") =>
    tellingNames(
      runs.map(({ run }) => run[part]),
      COLUMNS_OF_A_KIND,
    );
  return [
    {
      key: "name",
      header: "Run",
      cell: ({ run, depth }) => (
        <a
          href={hrefWith({ run: run.id })}
          style={{ marginLeft: `${18 * Math.min(depth, DEEPEST_INDENT)}px` }}
        >
          <UserText>{nameOf(run)}</UserText>
        </a>
      ),
    },
    { key: "status", header: "Status", cell: ({ run }) => <Status run={run} /> },
    ...telling("params").map((name) => ({
      key: `param.${name}`,
      header: <UserText>{name}</UserText>,
      class: "param wide-only",
      cell: ({ run }: NestedRun) => {
        const json = own(run.params, name);
        return json === undefined ? MISSING : <UserText>{paramText(json)}</UserText>;
      },
    })),
    ...telling("metrics").map((name) => ({
      key: `metric.${name}`,
      header: <UserText>{name}</UserText>,
      class: "num",
      cell: ({ run }: NestedRun) => <LastAndBest summary={own(run.metrics, name)} />,
    })),
    {
      key: "files",
      header: "Files",
      cell: ({ run }) => (run.folder ? <a href={filesHref(job, run)}>Open</a> : MISSING),
    },
  ];
}

function OneRun({ job, run }: { job: Job; run: Run }) {
  const params = Object.entries(run.params).map(([name, json]) => [name, paramText(json)] as const);
  const curves = { id: job.id, mlflowRun: run.id, label: nameOf(run), live: !hasEnded(job) };
  return (
    <Section
      title={<UserText>{nameOf(run)}</UserText>}
      actions={
        <small class="muted">
          <UserText
            wrap
          >{`Run ${run.id}, begun by rank ${run.rank} of attempt ${run.attempt}`}</UserText>
        </small>
      }
    >
      <div class="job-overview">
        <MetricCurves key={run.id} runs={[curves]} />
        <Card title="Parameters">
          {params.length > 0 ? (
            <Pairs pairs={Object.fromEntries(params)} />
          ) : (
            <p class="muted">It has logged none.</p>
          )}
        </Card>
      </div>
    </Section>
  );
}

/** A job's MLflow runs, and all about the one that the query's `run` names. */
export function Runs({ job, runs }: { job: Job; runs: NestedRun[] }) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const chosen = runs.find(({ run }) => run.id === queryParam("run")) ?? runs[0];
  if (!chosen) {
    return (
      <Empty title="There are no runs">
        <p>
          A script starts one with <code>mlflow.start_run()</code>.
        </p>
      </Empty>
    );
  }
  return (
    <>
      <Table
        label="MLflow runs"
        class="run-table mlflow-runs"
        columns={columnsOf(job, runs)}
        rows={runs}
        rowKey={({ run }) => run.id}
        rowClass={(row) => (row === chosen ? "selected" : undefined)}
        limit={limit}
      />
      {runs.length > limit && (
        <div class="row">
          <button type="button" class="button" onClick={() => setLimit(limit * 3)}>
            Show more runs
          </button>
          <span class="muted">
            These are the first {formatCount(limit)} of {formatCount(runs.length)}.
          </span>
        </div>
      )}
      <OneRun job={job} run={chosen.run} />
    </>
  );
}
