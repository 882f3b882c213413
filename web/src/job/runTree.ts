import type { Run } from "../gen/muster/v1/experiment_service_pb";

export interface NestedRun {
  run: Run;
  depth: number;
}

/** Each run, followed by those that are nested in it. One whose parent is elsewhere is at the top. */
export function nested(runs: readonly Run[]): NestedRun[] {
  const ids = new Set(runs.map(({ id }) => id));
  const children = Map.groupBy(runs, ({ parent }) => parent);
  const placed = new Map<string, NestedRun>();
  // The second half finds runs that a script has made each other's parents.
  for (const top of [...runs.filter(({ parent }) => !ids.has(parent)), ...runs]) {
    const waiting = [{ run: top, depth: 0 }];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      if (placed.has(next.run.id)) continue;
      placed.set(next.run.id, next);
      for (const run of children.get(next.run.id)?.toReversed() ?? []) {
        waiting.push({ run, depth: next.depth + 1 });
      }
    }
  }
  return [...placed.values()];
}

/** The few names that most runs have, without those whose value is the same in several. */
export function tellingNames(values: readonly Record<string, unknown>[], count: number): string[] {
  const byName = Map.groupBy(
    values.flatMap((each) => Object.entries(each)),
    ([name]) => name,
  );
  return [...byName]
    .filter(([, all]) => all.length === 1 || all.some(([, value]) => value !== all[0]![1]))
    .sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || (a < b ? -1 : 1))
    .slice(0, count)
    .map(([name]) => name);
}
