import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import { hrefWith, queryParam } from "../app/router";
import type { ReportUsageResponse } from "../gen/muster/v1/cluster_service_pb";
import { formatAmount } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Totals } from "../ui/Totals";
import {
  type Days,
  type Grouping,
  groupingParam,
  parseGrouping,
  parseRange,
  toRequest,
} from "./choices";
import { hasPrices, jobFields, poolFields } from "./fields";
import { UsageControls } from "./UsageControls";
import { UsageTable } from "./UsageTable";
import "./UsagePage.css";

// The scheduler scans its jobs for each report.
const REFRESH_MS = 30_000;

/** A report with what it answers, since it stays in view while the next is read. */
interface Report {
  usage: ReportUsageResponse;
  grouping: Grouping;
  days: Days;
}

function sum<Key extends string>(rows: readonly Record<Key, number>[], key: Key): number {
  return rows.reduce((total, row) => total + row[key], 0);
}

function NoUsage({ days }: { days: Days }) {
  if (days.from || days.to) {
    return (
      <Empty title="No job ran on these days">
        <p>
          <a href={hrefWith({ range: "all", from: "", to: "" })}>See all time</a>, or{" "}
          <a href="/submit">submit a job</a>.
        </p>
      </Empty>
    );
  }
  return (
    <Empty title="No job has run yet">
      <p>
        The GPU and CPU hours of jobs add up here, and their cost on pools that have a price.{" "}
        <a href="/submit">Submit a job</a>.
      </p>
    </Empty>
  );
}

function Figures({ usage: { jobs, pools }, grouping, days }: Report) {
  if (jobs.length === 0 && pools.length === 0) return <NoUsage days={days} />;
  const priced = hasPrices({ jobs, pools });
  const pooled = pools.length > 0;
  const span = `${days.from || "start"}-to-${days.to || "now"}`;
  return (
    <>
      <Totals
        totals={[
          ["GPU hours", formatAmount(sum(jobs, "gpuHours"))],
          ["CPU hours", formatAmount(sum(jobs, "cpuHours"))],
          ["Cost of jobs", priced && formatAmount(sum(jobs, "cost"))],
          ["Idle GPU hours", pooled && formatAmount(sum(pools, "idleGpuHours")), "in pools"],
          [
            "Cost of idle time",
            pooled && priced && formatAmount(sum(pools, "idleCost")),
            `of ${formatAmount(sum(pools, "cost"))} paid`,
          ],
        ]}
      />
      {jobs.length > 0 ? (
        <UsageTable
          title="Jobs"
          fields={jobFields(grouping, priced)}
          rows={jobs}
          sortParam="sort"
          fileName={`usage-${span}.csv`}
        />
      ) : (
        <NoUsage days={days} />
      )}
      {pooled && (
        <UsageTable
          title="Pools"
          fields={poolFields(grouping, priced)}
          rows={pools}
          sortParam="pool-sort"
          fileName={`pool-usage-${span}.csv`}
        >
          <small class="muted">
            A machine counts from when it is asked for until it is deleted. What no job held of it
            is idle, and is in no job's figures.
          </small>
        </UsageTable>
      )}
    </>
  );
}

function LiveReport({ grouping, days }: Omit<Report, "usage">) {
  const live = useLive(
    async (signal): Promise<Report> => {
      const request = toRequest(grouping, days, Date.now());
      return { usage: await api.cluster.reportUsage(request, { signal }), grouping, days };
    },
    [groupingParam(grouping), days.from, days.to],
    { refresh: REFRESH_MS, keepPrevious: true },
  );
  return (
    <div class="stack usage" aria-busy={live.stale}>
      <Loaded live={live}>{(report) => <Figures {...report} />}</Loaded>
    </div>
  );
}

export function UsagePage() {
  useTitle("Usage");
  const grouping = parseGrouping(queryParam("by"));
  const now = Date.now();
  const days = parseRange(
    { range: queryParam("range"), from: queryParam("from"), to: queryParam("to") },
    now,
  );
  const begin = Date.parse(days.from);
  return (
    <>
      <PageHeader title="Usage" />
      <UsageControls grouping={grouping} days={days} />
      {begin > now || begin > Date.parse(days.to) ? (
        <Empty
          title={begin > now ? "These days are yet to come" : "The last day is before the first"}
        >
          <p>Choose others. Days are by UTC.</p>
        </Empty>
      ) : (
        <LiveReport grouping={grouping} days={days} />
      )}
    </>
  );
}
