import { type Job, JobState } from "../gen/muster/v1/job_pb";
import { sortRows } from "../ui/sort";
import type { Run } from "./runs";

/** What makes one run better than another. */
export interface Goal {
  metric: string;
  maximize: boolean;
}

const LOWER_IS_BETTER = /loss|err|perplex|ppl|nll|(^|[^a-z])(r?mse|mae|wer|fid)|time|second/i;
const SCORE = /acc|auc|f1|score|reward|bleu|iou|precision|recall/i;
const HELD_OUT = /val|test/i;

export function guessedGoal(metric: string): Goal {
  return { metric, maximize: !LOWER_IS_BETTER.test(metric) };
}

export const goalParam = (goal: Goal) => `${goal.maximize ? "max" : "min"}:${goal.metric}`;

/** The address's goal, or else the sweep's, or else the metric that most looks like a result. */
export function chooseGoal(
  param: string,
  metrics: readonly string[],
  sweep?: Job,
  runs: readonly Run[] = [],
): Goal | undefined {
  const metric = param.slice("max:".length);
  if (metrics.includes(metric)) return { metric, maximize: param.startsWith("max:") };
  const rules = sweep?.spec?.sweep;
  if (rules) return { metric: rules.metric, maximize: rules.maximize };
  const likeness = (name: string) =>
    (HELD_OUT.test(name) ? 3 : 0) + (SCORE.test(name) ? 2 : /loss|err/i.test(name) ? 1 : 0);
  // What only one run has reported ranks nothing.
  const shared = metrics.filter(
    (name) => likeness(name) > 0 && runs.filter((run) => run.metrics.has(name)).length > 1,
  );
  const [likeliest] = sortRows(shared.length > 0 ? shared : metrics, likeness, true);
  return likeliest === undefined ? undefined : guessedGoal(likeliest);
}

/** A run's result. NaN and the infinities are none. */
export function resultOf(run: Run, goal: Goal): number | undefined {
  const value = run.metrics.get(goal.metric);
  return Number.isFinite(value) ? value : undefined;
}

export interface Ranking {
  /** The best first, and those without a result last. */
  runs: Run[];
  best: Run | undefined;
}

export function rank(runs: readonly Run[], goal: Goal | undefined, sweep?: Job): Ranking {
  if (!goal) return { runs: [...runs], best: undefined };
  const sorted = sortRows(runs, (run) => resultOf(run, goal), goal.maximize);
  const rules = sweep?.spec?.sweep;
  // By its own goal a sweep names its best, whose outputs are also the sweep's.
  const best =
    rules && goalParam(rules) === goalParam(goal)
      ? sorted.find((run) => run.job.id === sweep.elements?.bestId)
      : sorted.find(
          (run) => resultOf(run, goal) !== undefined && run.job.state !== JobState.FAILED,
        );
  return { runs: best ? [best, ...sorted.filter((run) => run !== best)] : sorted, best };
}
