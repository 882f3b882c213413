import { expect, test } from "vitest";
import type { Curve } from "../chart/curve";
import { usageCharts } from "./usage";

test("ranks have charts of their own, in the order of their numbers", () => {
  const names = ["a/cpus", "a/gpu0", "a/rank10_cpus", "b/rank2_cpus", "rank2_memory_bytes"];
  const curve = { x: [0], y: [1] } as unknown as Curve;
  const charts = usageCharts(new Map(names.map((name) => [name, curve])), 0);
  expect(charts.map(({ title, series }) => [title, series.map(({ label }) => label)])).toEqual([
    ["GPU use", ["a GPU 0"]],
    ["CPUs in use", ["a"]],
    ["CPUs by rank", ["b rank 2", "a rank 10"]],
    ["Memory by rank", ["rank 2"]],
  ]);
});
