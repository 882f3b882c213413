import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { CompareJobsResponseSchema } from "../gen/muster/v1/experiment_service_pb";
import { goalOfQuery, goalQuery } from "./goal";
import { overlayOf } from "./overlay";
import { columnsOf, rankingOf, type Run } from "./runs";
import { scatterOf } from "./scatter";

function run(id: number, score?: number, params = {}): Run {
  const metrics: Record<string, { last: number }> =
    score === undefined ? {} : { score: { last: score } };
  const result = Number.isFinite(score) ? score : undefined;
  const reply = create(CompareJobsResponseSchema, {
    job: { id: BigInt(id) },
    params,
    metrics,
    result,
  });
  return rankingOf([reply]).runs[0]!;
}

test("a goal is read back from the address", () => {
  const goal = { metric: "min:a\nb", maximize: true, byBest: true };
  const query = goalQuery(goal);
  expect(goalOfQuery(query.goal, query.by ?? "")).toEqual(goal);
  expect(goalOfQuery("loss", "best")).toBeUndefined();
});

test("parameters that do not differ are set aside", () => {
  const shared = { model: '"cnn"', constructor: "1" };
  const runs = [run(1, 1, { ...shared, lr: "0.1", x: "1" }), run(2, 1, { ...shared, lr: "0.2" })];
  expect(columnsOf([...runs, run(3, undefined, { lr: "0.3" })])).toEqual({
    metrics: ["score"],
    params: ["lr", "x"],
    shared: [
      ["constructor", "1"],
      ["model", "cnn"],
    ],
  });
});

test("a parameter's axis is linear, logarithmic or of categories", () => {
  const axis = (...values: string[]) =>
    scatterOf([...values.map((p, id) => run(id, 1, { p })), run(9, NaN, { p: "0" })], "p");
  expect(axis("32", "64")).toMatchObject({ log: false, points: [{ x: 32 }, { x: 64 }] });
  expect(axis("1e-4", "0.1").log).toBe(true);
  expect(axis('"sgd"', "10", "9")).toMatchObject({
    categories: ["9", "10", "sgd"],
    points: [{ x: 2 }, { x: 1 }, { x: 0 }],
  });
});

test("a run keeps its colour while others come and go", () => {
  const runs = [7, 6, 5, 4, 3, 2, 1].map((id) => run(id));
  const without = overlayOf("", runs).toggled(4n);
  expect(without).toBe("3,-,5,6,7");
  expect(overlayOf(without, runs).colors.get(5n)).toBe(2);
  expect(overlayOf(without, runs).toggled(1n)).toBe("3,1,5,6,7");
  expect(overlayOf(overlayOf("2", runs).toggled(2n), runs).colors.size).toBe(0);
});
