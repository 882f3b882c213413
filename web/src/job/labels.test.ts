import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { JobSchema } from "../gen/muster/v1/job_pb";
import { changeOfLabels, labelsOf } from "./labels";

const before = labelsOf(create(JobSchema, { name: "a", spec: { tags: ["x", "y"], pin: true } }));

test("a change names only what was edited, also if that was emptied", () => {
  expect(changeOfLabels(before, before).updateMask.paths).toEqual([]);
  expect(changeOfLabels(before, { ...before, tags: " ", pin: false })).toMatchObject({
    spec: { tags: [], pin: false },
    updateMask: { paths: ["tags", "pin"] },
  });
});

test("commas and spaces separate tags, and none is given twice", () => {
  expect(changeOfLabels(before, { ...before, tags: "x,y z, x" }).spec.tags).toEqual([
    "x",
    "y",
    "z",
  ]);
});
