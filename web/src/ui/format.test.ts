import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import {
  formatAgo,
  formatAmount,
  formatBytes,
  formatDuration,
  formatNumber,
  shellLine,
  withoutControls,
} from "./format";

test.each([
  [-3, "0s"],
  [0.02, "0.1s"],
  [0.96, "1s"],
  [59.6, "1m"],
  [125, "2m 5s"],
  [3605, "1h"],
  [100_000, "1d 3h"],
])("%d seconds are %s", (seconds, text) => {
  expect(formatDuration(seconds)).toBe(text);
});

test("a time is told from now, in either direction", () => {
  expect([3, -125, 7200].map((seconds) => formatAgo(seconds * 1000, 0))).toEqual([
    "just now",
    "2m ago",
    "in 2h",
  ]);
});

test.each([
  [0, "0 B"],
  [1023, "1023 B"],
  [1536, "1.5 KiB"],
  [2 ** 20 - 1, "1 MiB"],
  [300 * 2 ** 30, "300 GiB"],
])("%d bytes are %s", (bytes, text) => {
  expect(formatBytes(bytes)).toBe(text);
});

test.each([
  [0, "0"],
  [0.991234, "0.9912"],
  [1.5e-7, "1.5e-7"],
  [-1e-5, "-1e-5"],
  [12345.6, "12,346"],
  [1e10, "1e10"],
  [NaN, "NaN"],
  [-Infinity, "-∞"],
])("the number %d is %s", (value, text) => {
  expect(formatNumber(value)).toBe(text);
});

test("an amount that is too small to show is not shown as nothing", () => {
  expect([0, 0.004, 0.005, 1234.5].map(formatAmount)).toEqual([
    "0.00",
    "<0.01",
    "0.01",
    "1,234.50",
  ]);
});

test("a shell reads a line back as the same words", () => {
  const words = ["plain", "", "a b", "it's", "$HOME `id`", "two\nlines", "*", "~", "\\"];
  const line = shellLine(["printf", "%s\\0", ...words]);
  expect(execFileSync("sh", ["-c", line], { encoding: "utf8" }).split("\0")).toEqual([
    ...words,
    "",
  ]);
});

test("controls show, and right-to-left letters stay", () => {
  expect(withoutControls("a\u202egnp.exe\x1b שלום\n")).toBe("a\ufffdgnp.exe\ufffd שלום\n");
});
