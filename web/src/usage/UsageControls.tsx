import { setQuery } from "../app/router";
import { Segmented } from "../ui/Tabs";
import { type Days, type Grouping, groupingParam, GROUPS, PERIODS, RANGES } from "./choices";

const PERIOD_OPTIONS = [
  [undefined, "whole"] as const,
  ...PERIODS.map((period) => [period, period] as const),
];

function DayField({ name, days }: { name: keyof Days; days: Days }) {
  function choose({ value, validity }: HTMLInputElement) {
    // A year passes through 0002 and 0020 as it is typed.
    if (!validity.valid) return;
    const { from, to }: Days = { ...days, [name]: value };
    setQuery({ from, to, range: from || to ? "" : "all" });
  }
  return (
    <label class="row">
      <span class="muted">{name}</span>
      <input
        type="date"
        min="1970-01-01"
        max="9999-12-31"
        value={days[name]}
        onChange={(event) => choose(event.currentTarget)}
      />
    </label>
  );
}

interface UsageControlsProps {
  grouping: Grouping;
  days: Days & { range: string };
}

export function UsageControls({ grouping, days }: UsageControlsProps) {
  const { groups, period } = grouping;
  const regroup = (change: Partial<Grouping>) =>
    setQuery({ by: groupingParam({ ...grouping, ...change }) });
  return (
    <div class="row usage-controls">
      <div class="row">
        <div class="row" role="group" aria-label="By">
          <span class="muted">By</span>
          {GROUPS.map((group) => (
            <button
              key={group}
              type="button"
              class="button"
              aria-pressed={groups.includes(group)}
              onClick={() =>
                regroup({
                  groups: GROUPS.filter((each) => groups.includes(each) !== (each === group)),
                })
              }
            >
              {group}
            </button>
          ))}
        </div>
        <Segmented
          label="Period"
          options={PERIOD_OPTIONS}
          value={period}
          onChange={(period) => regroup({ period })}
        />
      </div>
      <div class="row">
        <Segmented<string>
          label="Range"
          options={RANGES}
          value={days.range}
          onChange={(range) => setQuery({ range, from: "", to: "" })}
        />
        <div class="row" title="Days are by UTC">
          <DayField name="from" days={days} />
          <DayField name="to" days={days} />
        </div>
      </div>
    </div>
  );
}
