import type { CompareJobsResponse, MetricSummary } from "../gen/muster/v1/experiment_service_pb";
import type { Job } from "../gen/muster/v1/job_pb";
import type { Goal } from "./goal";

/** One row of a comparison. Maps, since a user's names may be `constructor` or the like. */
export interface Run {
  job: Job;
  /** As they are shown. */
  params: Map<string, string>;
  metrics: Map<string, MetricSummary>;
  /** Its value by the goal, if that is finite. */
  result: number | undefined;
}

export interface Ranking {
  goal: Goal | undefined;
  /** In the scheduler's order, the best first. */
  runs: Run[];
  best: Run | undefined;
}

export interface Columns {
  metrics: string[];
  /** The parameters in which the runs differ. */
  params: string[];
  /** Those in which they do not, with their values. */
  shared: [string, string][];
}

/** A string loses its quotes. A number stays as it was written, which keeps a long one exact. */
export function paramText(json: string): string {
  if (!json.startsWith('"')) return json;
  try {
    return JSON.parse(json) as string;
  } catch {
    return json;
  }
}

export function rankingOf(replies: readonly CompareJobsResponse[]): Ranking {
  const ranking: Ranking = { goal: replies[0]?.goal, runs: [], best: undefined };
  for (const { job, params, metrics, result, isBest } of replies.toSorted(
    (a, b) => a.place - b.place,
  )) {
    if (!job) continue;
    const run = {
      job,
      params: new Map(Object.entries(params).map(([name, json]) => [name, paramText(json)])),
      metrics: new Map(Object.entries(metrics)),
      result,
    };
    ranking.runs.push(run);
    if (isBest) ranking.best = run;
  }
  return ranking;
}

export function numberIn(text: string): number | undefined {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

export function columnsOf(runs: readonly Run[]): Columns {
  const metrics = new Set<string>();
  const values = new Map<string, { first: string; times: number }>();
  for (const run of runs) {
    for (const name of run.metrics.keys()) metrics.add(name);
    for (const [name, value] of run.params) {
      const seen = values.get(name) ?? { first: value, times: 0 };
      if (seen.first === value) seen.times++;
      values.set(name, seen);
    }
  }
  // A run that has not started yet has reported nothing, which is no difference.
  const started = runs.filter((run) => run.metrics.size > 0).length || runs.length;
  const columns: Columns = { metrics: [...metrics].sort(), params: [], shared: [] };
  for (const [name, { first, times }] of [...values].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const differs = runs.some((run) => (run.params.get(name) ?? first) !== first);
    if (differs || times < started || runs.length === 1) columns.params.push(name);
    else columns.shared.push([name, first]);
  }
  return columns;
}

export function runName(job: Job): string {
  return job.arrayIndex === undefined ? job.name : `${job.name}[${job.arrayIndex}]`;
}

/** The id, and the first few parameters that tell it from the others. */
export function runLabel(run: Run, params: readonly string[]): string {
  const values = params.flatMap((name) => {
    const value = run.params.get(name);
    return value === undefined ? [] : [`${name}=${value.slice(0, 12)}`];
  });
  return `${run.job.id} ${values.slice(0, 2).join(" ") || runName(run.job)}`;
}
