import { useRef, useState } from "preact/hooks";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { mayChange } from "../api/rights";
import { useLive } from "../api/useLive";
import { parseJobId, paths } from "../app/paths";
import { hrefWith, queryParam } from "../app/router";
import type { Job } from "../gen/muster/v1/job_pb";
import { describeFreed } from "../storage/storage";
import { Command } from "../ui/Command";
import { useKeys, useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { Empty, Loaded, Notice } from "../ui/States";
import { clearFilters, FilterBar } from "./FilterBar";
import { FILTERS, type Filters, toRequest } from "./filters";
import { JobsTable } from "./JobsTable";
import { SelectionBar } from "./SelectionBar";
import "./JobsPage.css";

const PAGE_SIZE = 50;

/** The scheduler may answer with fewer than it has, so this asks until the page is full. */
async function readPage(filters: Filters, pageToken: string, signal: AbortSignal) {
  const jobs: Job[] = [];
  do {
    const request = { ...toRequest(filters), pageSize: PAGE_SIZE - jobs.length, pageToken };
    const reply = await api.jobs.listJobs(request, { signal });
    jobs.push(...reply.jobs);
    pageToken = reply.nextPageToken;
  } while (pageToken && jobs.length < PAGE_SIZE);
  return { jobs, next: pageToken };
}

function NoJobs({ filters, page }: { filters: Filters; page: string }) {
  if (page) {
    return (
      <Empty title="No older jobs">
        <a href={hrefWith({ page: "" })}>See the newest</a>
      </Empty>
    );
  }
  if (Object.values(filters).some(Boolean)) {
    return (
      <Empty title="No job matches">
        <p>A search looks for an id, or for a part of a name or an experiment.</p>
        <button type="button" class="button" onClick={clearFilters}>
          Show all jobs
        </button>
      </Empty>
    );
  }
  return (
    <Empty title="No jobs yet">
      <p>
        <a href="/submit">Submit one here</a>, or from a terminal:
      </p>
      <Command>muster run --gpus 1 -- python train.py</Command>
    </Empty>
  );
}

/** The keyboard's place in the list is the focus, so Enter opens a job as it does any link. */
function jobLinks(): { links: HTMLElement[]; focused: number } {
  const links = [...document.querySelectorAll<HTMLElement>("a[data-job]")];
  const row = document.activeElement?.closest("tr");
  return { links, focused: links.findIndex((link) => row?.contains(link)) };
}

function moveFocus(step: number): void {
  const { links, focused } = jobLinks();
  links[Math.max(0, focused + step)]?.focus();
}

export function JobsPage() {
  useTitle("Jobs");
  const filters = Object.fromEntries(FILTERS.map((name) => [name, queryParam(name)])) as Filters;
  const page = queryParam("page");
  const live = useLive(
    (signal) => readPage(filters, page, signal),
    [page, ...Object.values(filters)],
    { keepPrevious: true },
  );

  // A selection outlasts searches and pages, so that any jobs can be put side by side.
  const [selected, setSelected] = useState<ReadonlySet<bigint>>(new Set());
  const lastSeen = useRef(new Map<bigint, Job>()).current;
  for (const job of live.data?.jobs ?? []) {
    if (selected.has(job.id)) lastSeen.set(job.id, job);
  }
  const [freed, setFreed] = useState<bigint>();
  function select(ids: readonly bigint[], on: boolean) {
    setFreed(undefined);
    setSelected(
      (old) => new Set(on ? [...old, ...ids] : [...old].filter((id) => !ids.includes(id))),
    );
  }
  const clearSelection = () => setSelected(new Set());
  function onRemoved(freedBytes: bigint) {
    clearSelection();
    setFreed(freedBytes);
  }
  const selectedIds = [...selected].sort((a, b) => Number(a - b));
  const caller = useCaller();
  const changeable = selectedIds
    .flatMap((id) => lastSeen.get(id) ?? [])
    .filter((job) => mayChange(caller, job));

  useKeys({
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    x: () => {
      const { links, focused } = jobLinks();
      const id = parseJobId(links[focused]?.dataset.job ?? "");
      const job = live.data?.jobs.find((each) => each.id === id);
      if (job && !job.restricted) select([job.id], !selected.has(job.id));
    },
    Escape: clearSelection,
  });

  const array = parseJobId(filters.array);
  return (
    <>
      <PageHeader title="Jobs">
        {array && <a href={paths.job(array)}>of array {String(array)}</a>}
      </PageHeader>
      <FilterBar filters={filters} onSearched={() => moveFocus(1)} />
      {freed !== undefined && <Notice>The jobs were removed. {describeFreed(freed)}</Notice>}
      <Loaded live={live}>
        {({ jobs }) =>
          jobs.length > 0 ? (
            <JobsTable jobs={jobs} selected={selected} onSelect={select} stale={live.stale} />
          ) : (
            <NoJobs filters={filters} page={page} />
          )
        }
      </Loaded>
      <Pager next={live.data?.next ?? ""} words={["Newest", "Newer", "Older"]} />
      {selected.size > 0 && (
        <SelectionBar
          ids={selectedIds}
          changeable={changeable}
          onClear={clearSelection}
          onRemoved={onRemoved}
        />
      )}
    </>
  );
}
