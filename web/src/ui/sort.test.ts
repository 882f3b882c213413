import { expect, test } from "vitest";
import { sortRows, type SortValue } from "./sort";

const values: SortValue[] = [NaN, "run10", 3n, undefined, "run9", -Infinity, 2.5];

test("numbers go before words, and what has no value is last either way", () => {
  const sorted = (descending: boolean) => sortRows(values, (value) => value, descending);
  expect(sorted(false)).toEqual([-Infinity, 2.5, 3n, "run9", "run10", NaN, undefined]);
  expect(sorted(true)).toEqual(["run10", "run9", 3n, 2.5, -Infinity, NaN, undefined]);
});
