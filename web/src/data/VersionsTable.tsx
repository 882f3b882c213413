import { useState } from "preact/hooks";
import { api, collect } from "../api/clients";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { Value } from "../experiments/cells";
import { runName } from "../experiments/runs";
import type { Dataset } from "../gen/muster/v1/data_service_pb";
import type { Sort } from "../ui/sort";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { type Makers, readMakers } from "./makers";
import { VERSION_COLUMNS } from "./versionColumns";

const VERSION: Column<Dataset> = {
  key: "version",
  header: "Version",
  sortValue: ({ version }) => version,
  cell: ({ name, version }) => <a href={paths.dataset(name, version)}>Version {version}</a>,
};

function Source({ dataset: { job, bucketUrl }, makers }: { dataset: Dataset; makers?: Makers }) {
  if (job === 0n) return bucketUrl ? <UserText>{bucketUrl}</UserText> : null;
  const run = makers?.runs.get(job);
  return (
    <a href={paths.job(job)}>
      job {String(job)} {run && <UserText>{runName(run.job)}</UserText>}
    </a>
  );
}

/** What a phone has room for is the job and its first metric, since a version is chosen by them. */
function columnsWithJobs(makers: Makers | undefined): Column<Dataset>[] {
  const source: Column<Dataset> = {
    key: "job",
    header: "From",
    class: "version-maker",
    cell: (dataset) => <Source dataset={dataset} makers={makers} />,
  };
  const metrics = (makers?.metrics ?? []).map((name, index): Column<Dataset> => {
    const last = ({ job }: Dataset) => makers?.runs.get(job)?.metrics.get(name)?.last;
    return {
      key: `metric.${name}`,
      header: <UserText>{name}</UserText>,
      class: index === 0 ? "num version-metric" : "num version-metric wide-only",
      sortValue: last,
      cell: (dataset) => <Value value={last(dataset)} />,
    };
  });
  const others = VERSION_COLUMNS.filter(({ key }) => key !== source.key).map((column) =>
    metrics.length > 0 ? { ...column, class: `${column.class ?? ""} wide-only` } : column,
  );
  return [VERSION, source, ...metrics, ...others];
}

export function VersionsTable({ versions, current }: { versions: Dataset[]; current: number }) {
  const [sort, setSort] = useState<Sort>({ key: VERSION.key, descending: true });
  const ids = [...new Set(versions.flatMap(({ job }) => job || []))];
  const { data: makers } = useLive(
    (signal) => readMakers(ids, (ids) => collect(api.experiments.compareJobs({ ids }, { signal }))),
    [ids.join()],
    { refresh: "never", keepPrevious: true },
  );
  return (
    <Table
      label="Versions"
      class={ids.length > 0 ? "versions-of-jobs" : undefined}
      columns={ids.length > 0 ? columnsWithJobs(makers) : [VERSION, ...VERSION_COLUMNS]}
      rows={versions}
      rowKey={({ version }) => version}
      rowClass={({ version }) => (version === current ? "selected" : undefined)}
      sort={sort}
      onSort={setSort}
    />
  );
}
