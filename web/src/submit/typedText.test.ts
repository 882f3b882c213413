import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { InputSchema } from "../gen/muster/v1/job_pb";
import { typedSource, withOffset } from "./typedText";

test("a bucket is typed as its URL, unless a data set names it", () => {
  const input = create(InputSchema, { bucketUrl: "s3://lab/birds", digest: "0".repeat(64) });
  expect(typedSource(input, [])).toBe("s3://lab/birds");
  expect(typedSource({ ...input, dataset: "birds", version: 2 }, [])).toBe("birds@2");
});

test("a job that is named keeps its name", () => {
  const input = create(InputSchema, { jobName: "last", now: true, jobPath: "model" });
  expect(typedSource(input, [])).toBe("job:last@now/model");
});

test("a time of day is the next such time in the browser's zone", () => {
  const now = new Date(2040, 0, 31, 12);
  expect(withOffset("02:00", now)).toBe(new Date(2040, 1, 1, 2).toISOString());
  expect(withOffset("12:00", now)).toBe(new Date(2040, 1, 1, 12).toISOString());
  expect(withOffset("12:00:30", now)).toBe(new Date(2040, 0, 31, 12, 0, 30).toISOString());
  expect(withOffset("2:05", now)).toBe(new Date(2040, 1, 1, 2, 5).toISOString());
  for (const text of ["24:00", "02:60", "02:"]) expect(withOffset(text, now)).toBe(text);
});
