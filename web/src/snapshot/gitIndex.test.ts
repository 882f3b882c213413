import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seededRandom } from "../seededRandom.fixture";
import { Disk } from "./disk.fixture";
import { readGitIndex } from "./gitIndex";

/** Of every length around the padding, and one that version 4 strips with a number of two bytes. */
const PATHS = [
  ...Array.from({ length: 9 }, (_, n) => "a".repeat(n + 1)),
  `b/${"c".repeat(200)}`,
  "é",
];

function indexOf(version: number): Uint8Array {
  const disk = new Disk(Object.fromEntries(PATHS.map((path) => [path, ""])));
  disk.git("init");
  disk.git("add", ...PATHS.slice(1));
  disk.git("write-tree");
  disk.git("add", ...(version > 2 ? ["--intent-to-add"] : []), "a");
  disk.git("update-index", "--index-version", String(version));
  const bytes = new Uint8Array(readFileSync(join(disk.top, ".git/index")));
  expect(bytes[7]).toBe(version);
  return bytes;
}

test.each([2, 3, 4])("version %i is read whole, and refused when it is cut short", (version) => {
  const bytes = indexOf(version);
  expect([...readGitIndex(bytes, 20).keys()]).toEqual(PATHS);
  const isWholeOrRefused = (length: number) => {
    try {
      return readGitIndex(bytes.subarray(0, length), 20).size === PATHS.length;
    } catch (error) {
      return (error as Error).message.startsWith("it ");
    }
  };
  expect([...bytes.keys()].filter((length) => !isWholeOrRefused(length))).toEqual([]);
});

test.each([2, 3, 4])("version %i is read or refused, however it is damaged", (version) => {
  const whole = indexOf(version);
  const random = seededRandom(version);
  const outcomes = new Set<string>();
  for (let round = 0; round < 3000; round++) {
    const bytes = whole.slice();
    for (let left = 1 + random(4); left > 0; left--) {
      const at = random(bytes.length);
      bytes.fill(
        [0, 0x80, 0xff, random(256)][random(4)]!,
        at,
        at + 1 + random(random(2) ? 2 : 200),
      );
    }
    try {
      readGitIndex(bytes, random(8) ? 20 : 32);
      outcomes.add("read");
    } catch (error) {
      // Its own refusals are plain Errors; anything else is a fault.
      outcomes.add((error as Error).name);
    }
  }
  expect(outcomes).toEqual(new Set(["read", "Error"]));
});
