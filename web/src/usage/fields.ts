// The columns of a report, which its tables and its CSV files share.
import type {
  ReportUsageResponse,
  ReportUsageResponse_JobUsage as JobUsage,
  ReportUsageResponse_PoolUsage as PoolUsage,
} from "../gen/muster/v1/cluster_service_pb";
import { formatAmount, formatCount } from "../ui/format";
import type { Grouping } from "./choices";

export interface Field<Row> {
  /** Heads it in a CSV file. */
  key: string;
  header: string;
  value: (row: Row) => string | number;
  /** For a number. */
  format?: (value: number) => string;
}

export function hasPrices({ jobs, pools }: Pick<ReportUsageResponse, "jobs" | "pools">): boolean {
  return [...jobs, ...pools].some(({ cost }) => cost > 0);
}

function text<Row>(key: string, value: (row: Row) => string): Field<Row> {
  return { key, header: key.charAt(0).toUpperCase() + key.slice(1), value };
}

function amount<Row>(key: string, header: string, value: (row: Row) => number): Field<Row> {
  return { key, header, value, format: formatAmount };
}

function periodFields({ period }: Grouping): Field<{ period: string }>[] {
  return period ? [text(period, (row) => row.period)] : [];
}

export function jobFields(grouping: Grouping, priced: boolean): Field<JobUsage>[] {
  const money: Field<JobUsage>[] = [amount("cost", "Cost", (row) => row.cost)];
  return [
    ...periodFields(grouping),
    ...grouping.groups.map((group) => text(group, (row: JobUsage) => row[group])),
    { key: "jobs", header: "Jobs", value: (row) => Number(row.jobs), format: formatCount },
    amount("gpu_hours", "GPU hours", (row) => row.gpuHours),
    amount("cpu_hours", "CPU hours", (row) => row.cpuHours),
    ...(priced ? money : []),
  ];
}

export function poolFields(grouping: Grouping, priced: boolean): Field<PoolUsage>[] {
  const money: Field<PoolUsage>[] = [
    amount("cost", "Paid", (row) => row.cost),
    amount("idle_cost", "Of that, idle", (row) => row.idleCost),
  ];
  return [
    ...periodFields(grouping),
    text("pool", (row) => row.pool),
    amount("node_hours", "Node hours", (row) => row.nodeHours),
    amount("idle_gpu_hours", "Idle GPU hours", (row) => row.idleGpuHours),
    ...(priced ? money : []),
  ];
}
