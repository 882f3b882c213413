import { create } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { expect, test } from "vitest";
import { CompareJobsResponseSchema } from "../gen/muster/v1/experiment_service_pb";
import { readMakers } from "./makers";

const replyFor = (id: bigint) =>
  create(CompareJobsResponseSchema, {
    job: { id },
    goal: { metric: "val_loss" },
    metrics: { lr: {}, val_loss: { maximize: false }, accuracy: { maximize: true } },
  });

const failingAt = (closed: bigint, code: Code) => (ids: bigint[]) =>
  ids.includes(closed)
    ? Promise.reject(new ConnectError("no", code))
    : Promise.resolve(ids.map(replyFor));

test("a job that may not be read is left out, and the goal's metric comes first", async () => {
  const { runs, metrics } = await readMakers(
    [1n, 2n, 3n, 4n],
    failingAt(3n, Code.PermissionDenied),
  );
  expect([...runs.keys()]).toEqual([1n, 2n, 4n]);
  expect(metrics).toEqual(["val_loss", "accuracy"]);
});

test("an outage is not taken for a closed job", async () => {
  await expect(readMakers([1n, 2n], failingAt(2n, Code.Unavailable))).rejects.toThrow();
});
