export interface PatchLine {
  /** A `remark` is about the line before it, such as that it has no line break. */
  kind: "hunk" | "same" | "removed" | "added" | "remark";
  /** Without the sign before it. */
  text: string;
  /** Its numbers in the two files, where they have it. */
  a?: number;
  b?: number;
}

/** Reads the hunks of a unified diff. */
export function parsePatch(patch: string): PatchLine[] {
  let [a, b] = [0, 0];
  return patch
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (hunk) {
        [a, b] = [Number(hunk[1]), Number(hunk[2])];
        return { kind: "hunk", text: line };
      }
      const text = line.slice(1);
      if (line.startsWith("\\")) return { kind: "remark", text: text.trim() };
      if (line.startsWith("-")) return { kind: "removed", text, a: a++ };
      if (line.startsWith("+")) return { kind: "added", text, b: b++ };
      return { kind: "same", text, a: a++, b: b++ };
    });
}

/** Whether each patch is shown at first: those are that fit, since the browser draws every line. */
export function fittingPatches(sizes: readonly number[], room: number): boolean[] {
  return sizes.map((size) => {
    if (size > room) return false;
    room -= size;
    return true;
  });
}
