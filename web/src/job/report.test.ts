import { expect, test } from "vitest";
import { confusions, nearestFilled, parseReport } from "./report";

const scores = (name: unknown) => ({ name, precision: 1, recall: 1, f1: 1, support: 2 });
const MISTAKE = { image: "a.png", class: "cat", predicted: "dog", confidence: 0.9 };
const GOOD = {
  format_version: 1,
  accuracy: 0.5,
  macro_f1: 0.5,
  classes: [scores("cat"), scores("dog")],
  confusion: [
    [5, 1],
    [3, 0],
  ],
};
const parse = (changes: object) => parseReport(JSON.stringify({ ...GOOD, ...changes }));

test.each(["", "null", "[]", "{", '{"accuracy": 1}'])("%j is no report", (text) => {
  expect(parseReport(text)).toBeUndefined();
});

test.each([
  { format_version: 2 },
  { classes: [scores("cat"), scores({ type: "img" })] },
  { classes: [], confusion: [] },
  { confusion: [[1, 2], [3]] },
  {
    confusion: [
      [1, 2],
      [3, -1],
    ],
  },
  {
    confusion: [
      [1, 2],
      [3, "4"],
    ],
  },
])("one with %j is refused", (changes) => {
  expect(parse(changes)).toBeUndefined();
});

test("mistakes that make no sense are left out", () => {
  expect(parse({ worst_mistakes: [null, { ...MISTAKE, picture: 7 }, MISTAKE] })?.mistakes).toEqual([
    MISTAKE,
  ]);
});

test("confusions are the cells off the diagonal, largest first", () => {
  expect(confusions(GOOD.confusion)).toEqual([
    { actual: 1, predicted: 0, count: 3 },
    { actual: 0, predicted: 1, count: 1 },
  ]);
});

test("the pointer snaps to a cell that is not empty, if one is near", () => {
  const matrix = [
    [1, 0, 0],
    [0, 0, 0],
    [0, 2, 0],
  ];
  expect(nearestFilled(matrix, 1, 1, 1)).toEqual([2, 1]);
  expect(nearestFilled(matrix, 0, 2, 1)).toEqual([0, 2]);
});
