import { expect, test } from "vitest";
import { toCsv } from "./csv";

test("rows are lines, with numbers bare and text quoted where it must be", () => {
  const rows = [
    ["user", "cost"],
    ['a,"b"\nç', 0.1 + 0.2],
    ["", 1234567.5],
    ["run-1", 1e-9],
  ];
  expect(toCsv(rows)).toBe('\ufeffuser,cost\r\n"a,""b""\nç",0.3\r\n,1234567.5\r\nrun-1,0\r\n');
});

test.each([
  ["=1+1", `"'=1+1"`],
  ["+1", `"'+1"`],
  ["-A1", `"'-A1"`],
  ["@SUM(A1)", `"'@SUM(A1)"`],
  ["＝1", `"'＝1"`],
  ["  =1", `"'  =1"`],
  ["\t=1", `"'\t'=1"`],
  ["\r=1", `"\ufffd=1"`],
  ["a;=1", `"a;'=1"`],
  ['a;"=1', `"a;'""=1"`],
  ["a\n=1", `"a\n'=1"`],
  ["lr=0.1", `"lr=0.1"`],
])("%j is no formula as %j", (text, written) => {
  expect(toCsv([[text]])).toBe(`\ufeff${written}\r\n`);
});
