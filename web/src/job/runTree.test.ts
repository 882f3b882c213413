import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RunSchema } from "../gen/muster/v1/experiment_service_pb";
import { nested, tellingNames } from "./runTree";

test("runs follow their parents, and none is lost to a missing parent or a circle", () => {
  const parents = { a: "", b: "", c: "a", d: "c", e: "a", f: "gone", g: "h", h: "g" };
  const runs = Object.entries(parents).map(([id, parent]) => create(RunSchema, { id, parent }));
  expect(
    nested(runs)
      .map(({ run, depth }) => run.id + depth)
      .join(" "),
  ).toBe("a0 c1 d2 e1 b0 f0 g0 h1");
});

test("the columns are those that tell most runs apart", () => {
  const params = [{ own: 1 }, { same: 1, lr: 1 }, { same: 1, lr: 2 }];
  expect(tellingNames(params, 3)).toEqual(["lr", "own"]);
});
