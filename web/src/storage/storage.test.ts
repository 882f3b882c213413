import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ReportStorageResponseSchema } from "../gen/muster/v1/cluster_service_pb";
import { describeFreed, itemPath, totalOf, totalsOf } from "./storage";

const report = create(ReportStorageResponseSchema, {
  users: [{ datasetBytes: 1n, jobBytes: 20n, logBytes: 300n }],
  storedBytes: 3n << 30n,
});

test("a user's total counts data sets, jobs and logs", () => {
  expect(report.users.map(totalOf)).toEqual([321n]);
});

test("an item leads to its job, or to its version of a data set", () => {
  expect(itemPath({ job: 12n, name: "like@2" })).toBe("/jobs/12");
  expect(itemPath({ job: 0n, name: "birds@2" })).toBe("/data/birds?version=2");
  expect(itemPath({ job: 0n, name: "..@1" })).toBe("/data?name=..&version=1");
});

test("the totals show a full disk, and say if the files are in a bucket", () => {
  expect(totalsOf(report).map(([, figure]) => figure)).toEqual(["3 GiB", "0 B"]);
  expect(totalsOf({ ...report, bucketUrl: "s3://lab" })[0]).toContain("in its bucket");
});

test("a removal that frees nothing says why that may be", () => {
  expect(describeFreed(2048n)).toBe("That freed 2 KiB.");
  expect(describeFreed(0n)).toContain("other jobs and data sets");
});
