import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { InputSchema } from "../gen/muster/v1/job_pb";
import { typedSource } from "./typedText";

test("a bucket is typed as its URL, unless a data set names it", () => {
  const input = create(InputSchema, { bucketUrl: "s3://lab/birds", digest: "0".repeat(64) });
  expect(typedSource(input, [])).toBe("s3://lab/birds");
  expect(typedSource({ ...input, dataset: "birds", version: 2 }, [])).toBe("birds@2");
});
