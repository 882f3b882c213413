import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { JobSchema, JobState } from "../gen/muster/v1/job_pb";
import { describeCost } from "./cost";

const cost = { hourly: 3.6, atMost: 7.2, spent: 1.2 };

test.each<[string, MessageInitShape<typeof JobSchema>]>([
  ["", { state: JobState.RUNNING }],
  ["", { state: JobState.RUNNING, cost: {} }],
  ["cost up to 0.526 an hour", { state: JobState.QUEUED, cost: { hourly: 0.526 } }],
  ["cost 1.20 so far, 3.60 an hour, at most 7.20", { state: JobState.RUNNING, cost }],
  ["cost 1.20 in all, 3.60 an hour", { state: JobState.FAILED, cost }],
  [
    "cost 3.60 an hour each, at most 7.20",
    { state: JobState.RUNNING, elements: {}, cost: { ...cost, spent: 0 } },
  ],
])("a job's cost reads %j", (words, fields) => {
  expect(describeCost(create(JobSchema, fields))).toBe(words);
});
