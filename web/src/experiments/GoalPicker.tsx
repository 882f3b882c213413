import { useState } from "preact/hooks";
import { setQuery } from "../app/router";
import { withoutControls } from "../ui/format";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { describeGoal, type Goal, goalQuery } from "./goal";
import type { Ranking } from "./runs";

interface GoalPickerProps {
  ranking: Ranking;
  metrics: readonly string[];
}

/** Says what the ranking goes by, and changes that. */
export function GoalPicker({ ranking: { goal, runs }, metrics }: GoalPickerProps) {
  // A metric of which only the user knows whether more is better.
  const [undecided, setUndecided] = useState<string>();
  const metric = undecided ?? goal?.metric ?? "";
  const byBest = goal?.byBest ?? false;
  function choose(next: Goal) {
    setUndecided(undefined);
    setQuery({ ...goalQuery(next), sort: undefined });
  }
  function chooseMetric(name: string) {
    const maximize = runs.find((run) => run.metrics.has(name))?.metrics.get(name)?.maximize;
    if (maximize === undefined) setUndecided(name);
    else choose({ metric: name, maximize, byBest });
  }

  return (
    <div class="row">
      <select
        class="goal-metric"
        aria-label="Goal metric"
        value={metric}
        onChange={(event) => chooseMetric(event.currentTarget.value)}
      >
        {[...new Set([metric, ...metrics])].sort().map((name) => (
          <option key={name} value={name}>
            {withoutControls(name) || "Choose a metric…"}
          </option>
        ))}
      </select>
      {metric && (
        <Segmented<boolean | undefined>
          label="Direction"
          options={[
            [true, "highest"],
            [false, "lowest"],
          ]}
          value={undecided ? undefined : goal?.maximize}
          onChange={(maximize) => choose({ metric, maximize: maximize === true, byBest })}
        />
      )}
      {goal && !undecided && (
        <Segmented
          label="Value that counts"
          options={[
            [false, "last value"],
            [true, "best value"],
          ]}
          value={byBest}
          onChange={(next) => choose({ ...goal, byBest: next })}
        />
      )}
      <span class="muted" role="status">
        <UserText wrap>
          {undecided
            ? `Say whether the highest or the lowest ${undecided} is best.`
            : goal
              ? `Ranked for ${describeGoal(goal)}.`
              : "Not ranked, since there is no goal."}
        </UserText>
      </span>
    </div>
  );
}
