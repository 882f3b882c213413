import { expect, test } from "vitest";
import { Axis, zoomed } from "./axis";
import type { Range } from "./series";
import { formatTicks } from "./ticks";
import { hitsAt, makeView } from "./view";

const at = (across: number, up: number) => ({ across, up, width: 1000, height: 200 });

test.each<Range>([
  [0, 0],
  [5, 5],
  [1, 1 + 1e-15],
  [5e-324, 1e-320],
  [-1.7e308, 1.7e308],
  [0.1, 1e38],
])("an axis from %d to %d is a modest range that holds both", (least, most) => {
  const axis = new Axis([least, most], false, 0.05);
  expect(axis.max - axis.min).toBeGreaterThan(1e-12);
  expect(axis.max - axis.min).toBeLessThan(1e13);
  expect(axis.share(least)).toBeGreaterThanOrEqual(0);
  expect(axis.share(most)).toBeLessThanOrEqual(1);
});

test.each<[Range, string[]]>([
  [
    [0.001, 10],
    ["0.001", "0.01", "0.1", "1", "10"],
  ],
  [
    [0.9, 11],
    ["1", "2", "5", "10"],
  ],
  [
    [0.19, 0.61],
    ["0.2", "0.3", "0.4", "0.5", "0.6"],
  ],
  [
    [1e-30, 1e30],
    ["1e-26", "1e-13", "1", "1e13", "1e26"],
  ],
])("a log axis over %j has round ticks", (range, labels) => {
  const axis = new Axis(range, true, 0.01);
  expect(
    formatTicks(axis.logTicks(5).map((place) => Number(axis.value(place).toPrecision(12)))),
  ).toEqual(labels);
});

test("ticks are short, unless that would make them alike", () => {
  expect(formatTicks([0, 500_000, 1_000_000])).toEqual(["0", "500k", "1M"]);
  expect(formatTicks([500_000, 500_002])).toEqual(["500,000", "500,002"]);
});

test("a zoom stays within the data, and ends when it holds all", () => {
  const whole = new Axis([0, 100], false, 0);
  const part = new Axis([50, 75], false, 0);
  expect(zoomed(whole, whole, 0.25, 0.5)).toEqual([25, 50]);
  expect(zoomed(part, whole, 4, 5)).toEqual([75, 100]);
  expect(zoomed(part, whole, -3, 3)).toBeUndefined();
  expect(zoomed(part, whole, -Infinity, Infinity)).toBeUndefined();
});

test("values without a place lie on the edges, and leave the axis alone", () => {
  const series = [{ label: "", x: [0, 1, 2, 3, 4], y: [1, NaN, Infinity, 0, 10] }];
  const view = makeView({ series, yLog: true }, undefined);
  expect(view.y.value(view.y.max)).toBeLessThan(15);
  expect([0.25, 0.5, 0.75].map((across) => hitsAt(view, at(across, 0))[0]?.up)).toEqual([1, 1, 0]);
});

test("the pointer finds each curve's own nearest step, and none of a run that has stopped", () => {
  const series = [
    { label: "", x: [0, 50, 100], y: [0, 0, 0] },
    { label: "", x: [0, 30, 60, 90], y: [1, 1, 1, 1] },
    { label: "", x: [0, 10], y: [1, 1] },
  ];
  const hits = hitsAt(makeView({ series }, undefined), at(0.55, 0.9));
  expect(hits).toMatchObject([
    { series: 1, point: 2 },
    { series: 0, point: 1 },
  ]);
});

test("stacked series add up from zero", () => {
  const series = [
    { label: "", x: [0, 1], y: [1, NaN] },
    { label: "", x: [0, 1], y: [2, 3] },
  ];
  const view = makeView({ series, kind: "stacked" }, undefined);
  expect(view.drawn.map(({ y }) => y)).toEqual([
    [1, 0],
    [3, 3],
  ]);
  expect(view.y.min).toBe(0);
});

test("a few seconds, or a single moment, fill a time axis", () => {
  const spanOf = (x: number[]) => {
    const view = makeView({ series: [{ label: "", x, y: x }], xTime: true }, undefined);
    return view.x.max - view.x.min;
  };
  expect(spanOf([2e9, 2e9 + 1])).toBe(1);
  expect(spanOf([2e9])).toBe(10);
});
