import { runTime } from "../api/jobState";
import { paths } from "../app/paths";
import { hrefWith, queryParam } from "../app/router";
import { type Job, JobState, Reason } from "../gen/muster/v1/job_pb";
import { describeGpuCount } from "../job/gpus";
import { splitTags } from "../job/labels";
import { ElementsBar, StateBadge } from "../ui/Badge";
import { useNow } from "../ui/hooks";
import { type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Ago, UserText } from "../ui/Text";

const MOST_TAGS_SHOWN = 3;

/** What there is to say beside a job's state: how far it is, where it runs, or why it does not. */
function Detail({ job }: { job: Job }) {
  if (job.reasonCode === Reason.WAITING_FOR_SCHEDULE) {
    return (
      <span class="job-detail">
        <span class="user-text">
          next job <Ago time={job.schedule?.nextTime} />
        </span>
      </span>
    );
  }
  const nodes = job.attempts.at(-1)?.tasks.map((task) => task.node) ?? [];
  const plain = job.state === JobState.SUCCEEDED || (job.elements && job.state !== JobState.QUEUED);
  const words = plain ? "" : job.reason || (nodes.length > 0 ? `on ${nodes.join(", ")}` : "");
  return (
    <span class="job-detail">
      {job.elements && !job.schedule && <ElementsBar elements={job.elements} />}
      {words && <UserText>{words}</UserText>}
    </span>
  );
}

/** Each narrows the list further. */
function Tags({ tags }: { tags: string[] }) {
  const hidden = tags.slice(MOST_TAGS_SHOWN);
  const narrowed = (tag: string) =>
    hrefWith({ tag: splitTags(`${queryParam("tag")},${tag}`).join(), page: "" });
  if (tags.length === 0) return null;
  return (
    <span class="job-tags">
      {tags.slice(0, MOST_TAGS_SHOWN).map((tag) => (
        <Tag key={tag} tag={tag} href={narrowed(tag)} tabIndex={-1} />
      ))}
      {hidden.length > 0 && (
        <small class="muted" title={hidden.join(", ")}>
          +{hidden.length}
        </small>
      )}
    </span>
  );
}

function Name({ job }: { job: Job }) {
  const kind = job.schedule ? "schedule" : job.elements && (job.spec?.sweep ? "sweep" : "array");
  return (
    <div class="job-name">
      <a href={paths.job(job.id)} data-job={job.id}>
        <UserText>{job.name}</UserText>
        {job.arrayIndex !== undefined && <span class="muted">[{job.arrayIndex}]</span>}
        {kind && <small class="job-kind">{kind}</small>}
        {job.spec?.pin && <small class="job-kind">pinned</small>}
      </a>
      <Tags tags={job.spec?.tags ?? []} />
      <Detail job={job} />
    </div>
  );
}

const RunTime = ({ job }: { job: Job }) => <>{runTime(job, useNow())}</>;

function narrowing(name: string, header: string, valueOf: (job: Job) => string): Column<Job> {
  return {
    key: name,
    header,
    class: `job-${name} muted`,
    cell: (job) =>
      valueOf(job) && (
        <a href={hrefWith({ [name]: valueOf(job), page: "" })} tabIndex={-1}>
          <UserText>{valueOf(job)}</UserText>
        </a>
      ),
  };
}

const COLUMNS: Column<Job>[] = [
  { key: "id", header: "ID", class: "job-id num muted", cell: (job) => String(job.id) },
  { key: "name", header: "Job", cell: (job) => <Name job={job} /> },
  { key: "state", header: "State", class: "job-state", cell: (job) => <StateBadge job={job} /> },
  narrowing("experiment", "Experiment", (job) => job.experiment),
  narrowing("queue", "Queue", (job) => job.spec?.queue ?? ""),
  narrowing("owner", "Owner", (job) => job.owner),
  {
    key: "gpus",
    header: "GPUs",
    class: "job-gpus num wide-only",
    cell: describeGpuCount,
  },
  {
    key: "ran",
    header: "Ran",
    class: "job-ran num wide-only",
    cell: (job) => <RunTime job={job} />,
  },
  {
    key: "submitted",
    header: "Submitted",
    class: "job-submitted num muted wide-only",
    cell: (job) => <Ago time={job.submitTime} />,
  },
];

interface JobsTableProps {
  jobs: readonly Job[];
  selected: ReadonlySet<bigint>;
  onSelect: (ids: readonly bigint[], on: boolean) => void;
  stale: boolean;
}

export function JobsTable({ jobs, selected, onSelect, stale }: JobsTableProps) {
  // A restricted job can be neither compared nor cancelled.
  const ids = jobs.filter((job) => !job.restricted).map((job) => job.id);
  const checkbox = (label: string, covered: bigint[]) => {
    const count = covered.filter((id) => selected.has(id)).length;
    return (
      <label>
        <input
          type="checkbox"
          aria-label={label}
          checked={count === covered.length}
          indeterminate={count > 0 && count < covered.length}
          onChange={(event) => onSelect(covered, event.currentTarget.checked)}
        />
      </label>
    );
  };
  const selection: Column<Job> = {
    key: "select",
    class: "job-select",
    header: ids.length > 0 && checkbox("Select all on this page", ids),
    cell: (job) => !job.restricted && checkbox(`Select job ${job.id}`, [job.id]),
  };
  return (
    <Table
      label="Jobs"
      class={stale ? "jobs-table stale" : "jobs-table"}
      columns={[selection, ...COLUMNS]}
      rows={jobs}
      rowKey={(job) => String(job.id)}
      rowClass={(job) => (selected.has(job.id) ? "selected" : undefined)}
    />
  );
}
