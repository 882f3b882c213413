import { expect, test } from "vitest";
import { fittingPatches, parsePatch } from "./patch";

test("lines are numbered from their hunk, whatever they look like", () => {
  const patch = "@@ -7,2 +9,2 @@\n \n-@@ -1 +1 @@\n+++ b\n\\ No newline at end of file\n";
  expect(parsePatch(patch)).toEqual([
    { kind: "hunk", text: "@@ -7,2 +9,2 @@" },
    { kind: "same", text: "", a: 7, b: 9 },
    { kind: "removed", text: "@@ -1 +1 @@", a: 8 },
    { kind: "added", text: "++ b", b: 10 },
    { kind: "remark", text: "No newline at end of file" },
  ]);
});

test("a long patch starts closed, and leaves the room to later ones", () => {
  expect(fittingPatches([6, 50, 4, 1], 10)).toEqual([true, false, true, false]);
});
