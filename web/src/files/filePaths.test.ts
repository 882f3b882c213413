import { expect, test } from "vitest";
import { fileName, pathOfParam, pathParam, pathText, trailTo } from "./filePaths";

const bytes = (text: string) => new TextEncoder().encode(text);

test("every path comes back from the address byte for byte", () => {
  const paths = ["", "a/b c", "100%25", "%ff", "\ufeffé/😀", "\ufffd"].map(bytes);
  for (const path of [...paths, Uint8Array.of(0x61, 0xff, 0x25, 0x66, 0x66, 0x2f, 0xc3)]) {
    expect(pathOfParam(pathParam(path))).toEqual(path);
  }
  expect(pathParam(bytes("café/a b"))).toBe("café/a b");
});

test("a path has a name, and a trail of folders", () => {
  expect(fileName(bytes("a/b/é.png"))).toBe("é.png");
  expect(trailTo(bytes("é/b/c")).map(pathText)).toEqual(["é", "é/b", "é/b/c"]);
  expect(trailTo(bytes(""))).toEqual([]);
});
