import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { GetUseHistoryResponseSchema } from "../gen/muster/v1/cluster_service_pb";
import { fittingPeriod, hasOnlyCpus } from "./history";

/** A day, with a queue for each of `ages`, which held this much so many stretches ago. */
function day(ages: number[], gpus = 1) {
  const held = (age: number, amount: number) =>
    Array.from({ length: 120 }, (_, index) => (index === 120 - age ? amount : 0));
  return create(GetUseHistoryResponseSchema, {
    stretch: { seconds: 720n },
    queues: ages.map((age) => ({ gpus: held(age, gpus), cpus: held(age, 1) })),
  });
}

test.each([
  [[], "1d"],
  [[1], "15m"],
  [[1, 5], "1h"],
  [[6], "1d"],
  [[120], "1d"],
])("use %j stretches ago is shown over %s", (ages, period) => {
  expect(fittingPeriod(day(ages))).toBe(period);
});

test("CPUs are shown where jobs ran and none had a GPU", () => {
  expect([day([1], 0), day([1]), day([])].map(hasOnlyCpus)).toEqual([true, false, false]);
});
