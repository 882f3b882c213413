import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { JobSchema, JobSpecSchema, Reason } from "../gen/muster/v1/job_pb";
import { rerunSpec } from "./rerun";

const KEPT = {
  command: ["train"],
  gpus: 2,
  secrets: ["HF_TOKEN"],
  array: "0-9",
  timeLimit: { seconds: 60n },
  after: [{ job: 3n }],
};
const ONCE = { hold: true, beginTime: { seconds: 1n }, resumeFrom: 2n, resumeCheckpoint: "old" };

function jobWith(fields: Omit<MessageInitShape<typeof JobSchema>, "$typeName"> = {}) {
  return create(JobSchema, { id: 7n, spec: { ...KEPT, ...ONCE }, ...fields });
}

test("it drops what held for one submission, and leaves the job alone", () => {
  const job = jobWith();
  expect(rerunSpec(job)).toEqual(create(JobSpecSchema, KEPT));
  expect(job.spec?.hold).toBe(true);
});

test("a queue's time limit is not made the job's own", () => {
  expect(rerunSpec(jobWith({ timeLimitIsDefault: true })).timeLimit).toBeUndefined();
});

test("an element keeps its index, and a trial becomes a plain job", () => {
  expect(rerunSpec(jobWith({ arrayIndex: 0 })).array).toBe("0");
  expect(rerunSpec(jobWith({ arrayIndex: 4, trial: true })).array).toBe("");
});

test("a dependency that can never be met is dropped", () => {
  expect(rerunSpec(jobWith({ reasonCode: Reason.DEPENDENCY_UNMET })).after).toEqual([]);
});

test("it resumes from the job's own checkpoint", () => {
  expect(rerunSpec(jobWith(), "step-9")).toMatchObject({
    resumeFrom: 7n,
    resumeCheckpoint: "step-9",
  });
});
