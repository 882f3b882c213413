import { expect, test } from "vitest";
import { groupingParam, parseGrouping, parseRange, toRequest } from "./choices";

const NOW = Date.parse("2026-01-05T23:30:00Z");
const seconds = (time: string) => ({ seconds: BigInt(Date.parse(time) / 1000) });

test.each([
  ["", "user"],
  ["none", "none"],
  ["month,experiment,user,user", "user,experiment,month"],
  ["week,day,colour", "day"],
])("by=%s is read as %s", (by, param) => {
  expect(groupingParam(parseGrouping(by))).toBe(param);
});

test.each([
  ["7d", "2025-12-30", ""],
  ["unknown", "2025-12-07", ""],
  ["this-month", "2026-01-01", ""],
  ["last-month", "2025-12-01", "2025-12-31"],
  ["all", "", ""],
])("the range %s is from %j to %j", (range, from, to) => {
  expect(parseRange({ range, from: "", to: "" }, NOW)).toMatchObject({ from, to });
});

test("days go before a named range, unless they are no days", () => {
  const read = (from: string) => parseRange({ range: "all", from, to: "" }, NOW);
  expect(read("2025-02-28")).toEqual({ range: "", from: "2025-02-28", to: "" });
  for (const text of ["2025-02-30", "2025", "0002-01-01", "+275760-09", "soon"])
    expect(read(text)).toEqual({ range: "all", from: "", to: "" });
});

test("a request takes in all of its last day, and ends no later than now", () => {
  const grouping = parseGrouping("queue,week");
  expect(toRequest(grouping, { from: "2025-12-31", to: "2025-12-31" }, NOW)).toEqual({
    by: ["queue", "week"],
    startTime: seconds("2025-12-31T00:00:00Z"),
    endTime: seconds("2026-01-01T00:00:00Z"),
  });
  expect(toRequest(grouping, { from: "", to: "2026-01-05" }, NOW)).toEqual({
    by: ["queue", "week"],
  });
});
