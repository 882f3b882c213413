import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { CompareJobsResponseSchema } from "../gen/muster/v1/experiment_service_pb";
import { JobSchema, JobState } from "../gen/muster/v1/job_pb";
import { chooseGoal, rank } from "./goal";
import { overlayOf } from "./overlay";
import { columnsOf, type Run, runOf } from "./runs";
import { scatterOf } from "./scatter";

function run(id: number, score?: number, params = {}, state = JobState.SUCCEEDED): Run {
  const metrics: Record<string, { last: number }> =
    score === undefined ? {} : { score: { last: score } };
  const job = { id: BigInt(id), state };
  return runOf(create(CompareJobsResponseSchema, { job, params, metrics }))[0]!;
}

const idsOf = (runs: Run[]) => runs.map(({ job }) => Number(job.id));
const highest = { metric: "score", maximize: true };
const lowest = { metric: "score", maximize: false };

test("NaN, an infinity, no result and a failure are never the best", () => {
  const failed = run(6, 9, {}, JobState.FAILED);
  const runs = [run(1, NaN), run(2, Infinity), run(3), run(4, 0.5), run(5, 0.7), failed];
  expect(idsOf(rank(runs, highest).runs)).toEqual([5, 6, 4, 1, 2, 3]);
  expect(rank(runs, lowest).best?.job.id).toBe(4n);
  expect(rank(runs.slice(0, 3), lowest).best).toBeUndefined();
});

test("a sweep names its own best, but only by its own goal", () => {
  const sweep = create(JobSchema, { spec: { sweep: highest }, elements: { bestId: 2n } });
  const runs = [run(1, 0.9, {}, JobState.RUNNING), run(2, 0.8), run(3, 0.1)];
  expect(rank(runs, chooseGoal("", ["loss", "score"], sweep), sweep).best?.job.id).toBe(2n);
  expect(rank(runs, chooseGoal("min:score", ["score"], sweep), sweep).best?.job.id).toBe(3n);
});

test("without a goal, the metric that looks like a result is taken", () => {
  const guess = (...metrics: string[]) => chooseGoal("max:gone", metrics);
  expect(guess("epoch", "loss", "accuracy")).toEqual({ metric: "accuracy", maximize: true });
  expect(guess("accuracy", "loss", "val_loss")).toEqual({ metric: "val_loss", maximize: false });
  expect(guess()).toBeUndefined();
});

test("a metric that several runs have goes before one that only one has", () => {
  const runs = [run(1, 0.5), run(2, 0.7)];
  runs[0]!.metrics.set("val_loss", 1);
  expect(chooseGoal("", ["score", "val_loss"], undefined, runs)).toEqual(highest);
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
    scatterOf([...values.map((p, id) => run(id, 1, { p })), run(9, NaN, { p: "0" })], "p", highest);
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
