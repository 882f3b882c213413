import type { Goal as GoalMessage } from "../gen/muster/v1/experiment_service_pb";

/** What makes one run better than another. The scheduler ranks by it. */
export type Goal = Pick<GoalMessage, "metric" | "maximize" | "byBest">;

/** The address's `goal` and `by`. */
export const goalQuery = ({ metric, maximize, byBest }: Goal) => ({
  goal: `${maximize ? "max" : "min"}:${metric}`,
  by: byBest ? "best" : undefined,
});

/** Undefined leaves the choice to the scheduler. */
export function goalOfQuery(goal: string, by: string): Goal | undefined {
  const [, direction, metric] = /^(max|min):(.+)$/s.exec(goal) ?? [];
  return metric ? { metric, maximize: direction === "max", byBest: by === "best" } : undefined;
}

export const describeGoal = ({ metric, maximize, byBest }: Goal) =>
  `the ${maximize ? "highest" : "lowest"} ${metric}, by its ${byBest ? "best" : "last"} value`;
