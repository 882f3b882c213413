import { useRef, useState } from "preact/hooks";
import { allPages, api } from "../api/clients";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import type { Experiment } from "../gen/muster/v1/experiment_service_pb";
import { Command } from "../ui/Command";
import { formatCount } from "../ui/format";
import { useKeys, useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import type { Sort } from "../ui/sort";
import { Empty, Loaded } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { Ago, UserText } from "../ui/Text";

const MAX_ROWS = 300;

function countColumn(
  key: "jobs" | "unfinished" | "succeeded" | "failed" | "cancelled",
  header: string,
): Column<Experiment> {
  return {
    key,
    header,
    class: key === "jobs" ? "num" : "num wide-only",
    sortValue: (experiment) => experiment[key],
    cell: (experiment) => (
      <span class={experiment[key] ? undefined : "muted"}>{formatCount(experiment[key])}</span>
    ),
  };
}

const COLUMNS: Column<Experiment>[] = [
  {
    key: "name",
    header: "Name",
    sortValue: ({ name }) => name,
    cell: ({ name }) => (
      <a href={paths.experiment(name)}>
        <UserText>{name}</UserText>
      </a>
    ),
  },
  countColumn("jobs", "Jobs"),
  countColumn("unfinished", "Unfinished"),
  countColumn("succeeded", "Succeeded"),
  countColumn("failed", "Failed"),
  countColumn("cancelled", "Cancelled"),
  {
    key: "last",
    header: "Last job",
    class: "num",
    sortValue: ({ lastJob }) => lastJob,
    cell: ({ lastJob, lastSubmitTime }) => (
      <a href={paths.job(lastJob)}>
        <Ago time={lastSubmitTime} />
      </a>
    ),
  },
];

function ExperimentTable({ experiments }: { experiments: Experiment[] }) {
  const [sort, setSort] = useState<Sort>({ key: "last", descending: true });
  const search = queryParam("q").trim().toLowerCase();
  const rows = experiments.filter(({ name }) => name.toLowerCase().includes(search));
  if (experiments.length === 0) {
    return (
      <Empty title="No experiments yet">
        <p>Jobs that name the same experiment are compared here.</p>
        <Command>muster submit --experiment birds -- python train.py</Command>
      </Empty>
    );
  }
  if (rows.length === 0)
    return <Empty title="No experiment has that name">Try a part of it.</Empty>;
  return (
    <>
      <Table
        label="Experiments"
        columns={COLUMNS}
        rows={rows}
        rowKey={({ name }) => name}
        sort={sort}
        onSort={setSort}
        limit={MAX_ROWS}
      />
      {rows.length > MAX_ROWS && (
        <p class="muted">
          These are the first {MAX_ROWS} of {formatCount(rows.length)}. Search for the others.
        </p>
      )}
    </>
  );
}

export function ExperimentsPage() {
  useTitle("Experiments");
  const search = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => search.current?.focus() });
  const live = useLive(async (signal) => {
    const pages = await allPages((pageToken) =>
      api.experiments.listExperiments({ pageSize: 1000, pageToken }, { signal }),
    );
    return pages.flatMap((page) => page.experiments);
  }, []);
  return (
    <>
      <PageHeader
        title="Experiments"
        actions={
          <input
            ref={search}
            type="search"
            aria-label="Search experiments"
            placeholder="Search"
            value={queryParam("q")}
            onInput={(event) => setQuery({ q: event.currentTarget.value })}
          />
        }
      />
      <Loaded live={live}>{(experiments) => <ExperimentTable experiments={experiments} />}</Loaded>
    </>
  );
}
