import { expect, test } from "vitest";
import { toCurves, withDetail } from "./curve";

function part(steps: number[], values: number[], points = steps.length) {
  return { name: "loss", steps: steps.map(BigInt), values, points: BigInt(points) };
}

const curveOf = (...parts: ReturnType<typeof part>[]) => toCurves(parts).get("loss")!;

test("a series' parts are joined, in order of step", () => {
  expect(curveOf(part([0, 2], [9, 7]), part([1], [8]))).toEqual({
    x: [0, 1, 2],
    y: [9, 8, 7],
    total: 3,
    last: 8,
    stepless: false,
  });
});

test("points that all have one step are spread out in their order", () => {
  expect(curveOf(part([0, 0, 0], [3, 1, 2], 101))).toMatchObject({
    x: [0, 50, 100],
    y: [3, 1, 2],
    stepless: true,
  });
});

test("detail replaces its stretch alone", () => {
  const thinned = curveOf(part([0, 10, 20, 30], [0, 0, 0, 0], 31));
  const detail = curveOf(part([9, 10, 11], [1, 1, 1]));
  expect(withDetail(thinned, detail)).toMatchObject({
    x: [0, 9, 10, 11, 20, 30],
    y: [0, 1, 1, 1, 0, 0],
  });
});
