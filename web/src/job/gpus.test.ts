import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { JobSchema } from "../gen/muster/v1/job_pb";
import { describeGpuCount } from "./gpus";

const RANGE = { gpus: 2, maxGpus: 8 };
const tasks = [{ gpus: [{}, {}] }, { gpus: [{}, {}] }];

test.each([
  ["", { spec: {} }],
  ["4", { spec: { gpus: 4 }, attempts: [{ tasks }] }],
  ["2-8", { spec: RANGE }],
  ["4 of 2-8", { spec: RANGE, attempts: [{ tasks: tasks.slice(1), endTime: {} }, { tasks }] }],
  ["2-8", { spec: RANGE, attempts: [{ tasks, endTime: {} }] }],
])("a job's GPUs read %j", (text, job) => {
  expect(describeGpuCount(create(JobSchema, job))).toBe(text);
});
