import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { StackGroupSchema } from "../gen/muster/v1/job_service_pb";
import { describeFrame, describeGroup } from "./stackText";

test("a group names its ranks, and its frames have short paths", () => {
  const group = create(StackGroupSchema, {
    title: "4 ranks wait",
    ranks: [0, 1, 2, 5],
    frames: [
      { function: "poll", file: "libc.so.6" },
      { function: "backward", file: "/env/site-packages/torch/_tensor.py", line: 7 },
    ],
  });
  expect(describeGroup(group)).toBe("4 ranks wait (0-2, 5).");
  expect(group.frames.map(describeFrame)).toEqual([
    "poll (libc.so.6)",
    "backward (torch/_tensor.py:7)",
  ]);
});
