import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { Chart } from "../chart/Chart";
import { readCurves } from "../chart/curveStore";
import type { Job, Task, Usage_RankUsage } from "../gen/muster/v1/job_pb";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatNumber,
  formatPercent,
} from "../ui/format";
import { Empty, Loaded, Notice } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { type UsageChart, usageCharts } from "./usage";
import "../chart/MetricCurves.css";

const REFRESH_MS = 2000;
const POINTS = 1000;
const MOST_IN_LEGEND = 16;
const GIB = 2 ** 30;

/** Points out GPUs that the last attempt holds and does not use. */
export function IdleGpus({ job }: { job: Job }) {
  const idle = (job.attempts.at(-1)?.tasks ?? []).flatMap(({ node, usage }) =>
    (usage?.gpus ?? []).filter((gpu) => gpu.idle).map((gpu) => `GPU ${gpu.index} of ${node}`),
  );
  if (idle.length === 0) return null;
  return (
    <Notice tone="warn">
      <UserText wrap>{new Intl.ListFormat("en").format(idle)}</UserText> computed for under 5% of
      the time. Check that the job uses each GPU that it asks for, and is not waiting for its data.
    </Notice>
  );
}

function describeGpus({ gpus, usage }: Task) {
  return gpus.map(({ index, memoryBytes, fake }) => {
    const used = usage?.gpus.find((gpu) => gpu.index === index);
    return (
      <div key={index}>
        GPU {index}:{" "}
        {used ? (
          `${formatPercent(used.utilization)} busy, ${formatBytes(used.peakMemoryBytes)} of ${formatBytes(memoryBytes)}`
        ) : (
          <span class="muted">{fake ? "fake, so not read" : "no readings"}</span>
        )}
      </div>
    );
  });
}

const COLUMNS: Column<Task>[] = [
  { key: "node", header: "Node", cell: ({ node }) => <UserText>{node}</UserText> },
  { key: "cpus", header: "CPUs reserved", class: "num", cell: ({ cpus }) => formatCount(cpus) },
  {
    key: "cpu",
    header: "CPU time",
    class: "num",
    cell: ({ usage }) => (usage ? formatDuration(usage.cpuSeconds) : "–"),
  },
  {
    key: "memory",
    header: "Peak memory",
    class: "num",
    cell: ({ usage }) => (usage ? formatBytes(usage.peakMemoryBytes) : "–"),
  },
  { key: "gpus", header: "Mean use and peak memory of GPUs", cell: describeGpus },
];

type RankRow = Usage_RankUsage & { node: string };

const RANK_COLUMNS: Column<RankRow>[] = [
  { key: "rank", header: "Rank", class: "num", cell: ({ rank }) => String(rank) },
  { key: "node", header: "Node", cell: ({ node }) => <UserText>{node}</UserText> },
  { key: "cpu", header: "CPU time", class: "num", cell: (row) => formatDuration(row.cpuSeconds) },
  {
    key: "memory",
    header: "Peak memory",
    class: "num",
    cell: (row) => formatBytes(row.peakMemoryBytes),
  },
];

function RankTable({ tasks }: { tasks: Task[] }) {
  const rows = tasks.flatMap(({ node, usage }) =>
    (usage?.ranks ?? []).map((rank) => ({ ...rank, node })),
  );
  if (rows.length === 0) return null;
  return (
    <Table
      label="Use by rank"
      class="job-usage"
      columns={RANK_COLUMNS}
      rows={rows}
      rowKey={({ node, rank }) => `${node} ${rank}`}
    />
  );
}

function UsageCard({ title, unit, series }: UsageChart) {
  // Ticks fall on round numbers of the unit that is drawn.
  const most = Math.max(...series.map(({ y }) => Math.max(...Array.from(y))));
  const [bytes, symbol] = most < GIB ? [GIB / 1024, "MiB"] : [GIB, "GiB"];
  const scale = unit === "bytes" ? bytes : 1;
  const formats = {
    cpus: undefined,
    bytes: (value: number) => `${formatNumber(value)} ${symbol}`,
    share: (value: number) => formatPercent(value),
  };
  return (
    <figure class="card curve">
      <figcaption>
        <UserText>{title}</UserText>
      </figcaption>
      <Chart
        label={title}
        series={series.map((each) => ({ ...each, y: Array.from(each.y, (y) => y / scale) }))}
        height={200}
        xTime
        formatY={formats[unit]}
        yMin={0}
        yMax={unit === "bytes" ? undefined : 1}
        legend={series.length > 1 && series.length <= MOST_IN_LEGEND}
      />
    </figure>
  );
}

/** What the last attempt used. */
export function Resources({ job }: { job: Job }) {
  const attempt = job.attempts.at(-1);
  const start = Number(attempt?.startTime?.seconds ?? 0);
  const charts = useLive(
    async (signal) =>
      usageCharts(
        (await readCurves(job.id, { usage: true, maxPoints: POINTS }, signal)).curves,
        start,
      ),
    [job.id, start],
    { refresh: hasEnded(job) ? "never" : REFRESH_MS },
  );
  const none = (
    <Empty title={hasEnded(job) ? "There are no readings" : "No readings yet"}>
      <p>They are taken every few seconds while a job runs.</p>
    </Empty>
  );
  if (!attempt) return none;
  return (
    <>
      <IdleGpus job={job} />
      <Table
        label="Use by node"
        class="job-usage"
        columns={COLUMNS}
        rows={attempt.tasks}
        rowKey={({ node }) => node}
      />
      <Loaded live={charts}>
        {(all) =>
          all.length === 0 ? (
            none
          ) : (
            <div class="curves job-usage-curves">
              {all.map((chart) => (
                <UsageCard key={chart.title} {...chart} />
              ))}
            </div>
          )
        }
      </Loaded>
      <RankTable tasks={attempt.tasks} />
    </>
  );
}
