import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ReportUsageResponseSchema } from "../gen/muster/v1/cluster_service_pb";
import { parseGrouping } from "./choices";
import { hasPrices, jobFields, poolFields } from "./fields";

test("money shows once anything has cost some, if only an idle pool", () => {
  const report = (cost: number) =>
    create(ReportUsageResponseSchema, { jobs: [{ gpuHours: 3 }], pools: [{ cost }] });
  expect([0, 0.001].map((cost) => hasPrices(report(cost)))).toEqual([false, true]);
});

test("the columns follow the grouping, and lack money without prices", () => {
  const keys = (fields: { key: string }[]) => fields.map(({ key }) => key).join();
  const weekly = parseGrouping("queue,week");
  expect(keys(jobFields(weekly, true))).toBe("week,queue,jobs,gpu_hours,cpu_hours,cost");
  expect(keys(jobFields(parseGrouping("none"), false))).toBe("jobs,gpu_hours,cpu_hours");
  expect(keys(poolFields(weekly, false))).toBe("week,pool,node_hours,idle_gpu_hours");
});
