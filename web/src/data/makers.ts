// The jobs that made the versions of a data set, such as a model's.
import { isOutage } from "../api/errors";
import { rankingOf, type Run } from "../experiments/runs";
import type { CompareJobsResponse } from "../gen/muster/v1/experiment_service_pb";

const MOST_METRICS = 3;

export interface Makers {
  /** By id. A job that may not be read is missing. */
  runs: Map<bigint, Run>;
  /** Those that say most about a job's result, the most telling first. */
  metrics: string[];
}

type Compare = (ids: bigint[]) => Promise<CompareJobsResponse[]>;

/** One closed job has the whole call refused, so the halves are then asked for in turn. */
async function readable(ids: bigint[], compare: Compare): Promise<CompareJobsResponse[]> {
  if (ids.length === 0) return [];
  try {
    return await compare(ids);
  } catch (error) {
    if (isOutage(error)) throw error;
    if (ids.length === 1) return [];
    const half = ids.length >> 1;
    return [
      ...(await readable(ids.slice(0, half), compare)),
      ...(await readable(ids.slice(half), compare)),
    ];
  }
}

/** The goal's metric, and then those of which the scheduler knows which direction is better. */
function mainMetrics(replies: readonly CompareJobsResponse[]): string[] {
  const goals = replies.flatMap(({ goal }) => goal?.metric ?? []);
  const all = replies
    .flatMap(({ metrics }) => Object.entries(metrics))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const directed = all.filter(([, { maximize }]) => maximize !== undefined);
  const names = (directed.length > 0 ? directed : all).map(([name]) => name);
  return [...new Set([...goals, ...names])].slice(0, MOST_METRICS);
}

export async function readMakers(ids: bigint[], compare: Compare): Promise<Makers> {
  const replies = await readable(ids, compare);
  return {
    runs: new Map(rankingOf(replies).runs.map((run) => [run.job.id, run])),
    metrics: mainMetrics(replies),
  };
}
