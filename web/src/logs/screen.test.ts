import { describe, expect, test } from "vitest";
import { seededRandom } from "../seededRandom.fixture";
import { Page } from "./page";
import { PAGE_ROWS, Screen } from "./screen";
import { Search } from "./search";
import { COLUMNS, Terminal } from "./terminal";

const encode = (text: string) => new TextEncoder().encode(text);

function screenOf(...chunks: (string | ArrayLike<number>)[]): Screen {
  const screen = new Screen();
  for (const chunk of chunks)
    screen.append(typeof chunk === "string" ? encode(chunk) : Uint8Array.from(chunk));
  return screen;
}

const rowsOf = (screen: Screen) =>
  Array.from({ length: screen.rowCount }, (_, row) => screen.row(row));
const linesOf = (screen: Screen) => rowsOf(screen).map((row) => row?.text());

describe("drawing", () => {
  test.each([
    ["lines", "a\n\nb\r\nc", ["a", "", "b", "c"]],
    ["a bar that overwrites itself", "\r 10%|#  |\r100%|###|", ["100%|###|"]],
    ["what a shorter update leaves", "downloading\rdone", ["doneloading"]],
    ["erasing to the end", "downloading\rdone\x1b[K", ["done"]],
    ["erasing to the start", "abcdef\x1b[3G\x1b[1K", ["   def"]],
    ["erasing the line", "abc\x1b[2Kd", ["   d"]],
    ["erasing below", "a\nb\nc\x1b[2F\x1b[Jd", ["d", "", ""]],
    ["nested bars", "\router 0\n\rinner 0\x1b[A\n\rinner 9\x1b[A\router 1", ["outer 1", "inner 9"]],
    ["backspaces", "1/9\b\b\b\b2/9", ["2/9"]],
    ["tabs", "a\tb", ["a       b"]],
    ["moves beyond the edges", "a\x1b[9A\x1b[9Db\x1b[999999999999Bc", ["bc"]],
    ["no clearing of the screen", "a\n\x1b[2J\x1b[Hb", ["a", "b"]],
    ["no titles, links or modes", "\x1b]0;t\x07a\x1b]8;;u\x1b\\b\x1b[?25l\x1b(Bc", ["abc"]],
    ["the lines after an unfinished sequence", "a\x1b]0;t\nb\x1b[1\nc", ["a", "b", "c"]],
    ["no NUL or bell", "a\0\x07b", ["ab"]],
    ["characters of any length", "é█😀x\r...", ["...x"]],
    ["a stand-in for a bidi override", "a\u202eb", ["a\ufffdb"]],
  ])("shows %s", (_, text, lines) => {
    expect(linesOf(screenOf(text))).toEqual(lines);
  });

  test("replaces stray, cut, overlong and surrogate bytes", () => {
    const bytes = [
      0xff, 65, 0xe2, 0x96, 66, 0xe0, 0x80, 0x80, 0xed, 0xa0, 0x80, 0xf4, 0x90, 0x80, 0x80,
    ];
    expect(linesOf(screenOf(bytes))).toEqual(["\ufffdA\ufffdB\ufffd\ufffd\ufffd"]);
  });

  test("waits for the rest of a character", () => {
    const screen = screenOf([65, 0xe2, 0x96]);
    expect(linesOf(screen)).toEqual(["A"]);
    screen.append(Uint8Array.of(0x88));
    expect(linesOf(screen)).toEqual(["A█"]);
  });

  test.each([
    ["1;31", { bold: true, color: "var(--ansi-1)" }],
    ["104", { background: "var(--ansi-12)" }],
    ["38;5;196;4", { color: "rgb(255 0 0)", underline: true }],
    ["48;5;232", { background: "rgb(8 8 8)" }],
    ["38;2;1;2;3", { color: "rgb(1 2 3)" }],
    ["38:2::1:2:3", { color: "rgb(1 2 3)" }],
    ["38;2;1;2", {}],
    ["31;39", {}],
    ["1;31;0", {}],
  ])("takes the style %s, until it is reset", (parameters, style) => {
    expect(screenOf(`\x1b[${parameters}m\na\x1b[mb`).row(1)?.styles).toEqual([style, {}]);
  });

  test("wraps a huge line", () => {
    const screen = screenOf("x".repeat(COLUMNS * 3000) + "end\n");
    expect(screen.rowCount).toBe(3001);
    expect(screen.row(2999)?.cells).toHaveLength(COLUMNS);
    expect(screen.row(3000)?.text()).toBe("end");
  });

  test("gives dropped bytes a row, and forgets what was unfinished", () => {
    const screen = screenOf("\x1b[31mhalf\x1b[");
    screen.skip(5000);
    screen.append(encode("more"));
    expect(linesOf(screen)).toEqual(["half", "", "more"]);
    expect(screen.row(1)?.missingBytes).toBe(5000);
    expect(screen.row(2)?.styles[0]).toEqual({});
  });

  const FRAGMENTS = [
    ..."word |\n|\n|\n|\r|\t|\b|\0|é|██|😀|\x1b|\x1b[A|\x1b[70A|\x1b[2B|\x1b[K|\x1b[J".split("|"),
    ...[
      "\x1b[1;32m",
      "\x1b[38;5;99m",
      "\x1b[0m",
      "\x1b]0;title\x07",
      "\n".repeat(60),
      "x".repeat(400),
    ],
  ].map((text) => [...encode(text)]);

  test.each([1, 2, 3, 4, 5, 6, 7, 8])("is the same however the bytes are cut (seed %i)", (seed) => {
    const random = seededRandom(seed);
    const fragment = () => FRAGMENTS[random(FRAGMENTS.length + 2)] ?? [random(256)];
    const bytes = Uint8Array.from(Array.from({ length: 5000 }, fragment).flat());
    const [terminal, whole] = [new Terminal(), new Page(0, 20_000)];
    terminal.write(bytes, whole);
    expect(terminal.rowCount).toBeGreaterThan(9 * PAGE_ROWS);

    const screen = new Screen();
    for (let at = 0, length; at < bytes.length; at += length) {
      length = 1 + random(random(50) === 0 ? 3000 : 12);
      screen.append(bytes.subarray(at, at + length));
      // Looking at rows on the way leaves pages half drawn, and pushes others out.
      if (random(20) === 0) screen.row(random(2) === 0 ? screen.rowCount : random(screen.rowCount));
    }
    expect(screen.rowCount).toBe(terminal.rowCount);
    const differs = rowsOf(screen).findIndex(
      (row, at) => JSON.stringify(row) !== JSON.stringify(whole.row(at)),
    );
    expect(differs).toBe(-1);
  });
});

describe("search", () => {
  function searched(screen: Screen, text: string): Search {
    const search = new Search(screen, text);
    while (!search.scan(() => true));
    return search;
  }

  test("finds what is shown, in any case", () => {
    const search = searched(
      screenOf("\x1b[31mÉr\x1b[0mror\nérror\rfixed\nan ÉRROR, érror"),
      "érror",
    );
    expect([0, 1, 2].map((row) => search.columnsIn(row))).toEqual([[0], [], [3, 10]]);
    expect(search.total).toBe(3);
  });

  test("steps both ways over pages, and round the ends", () => {
    const search = searched(screenOf(`hit\n${"-\n".repeat(2000)}hit hit\n`), "hit");
    const [first, second, third] = [
      { row: 0, column: 0 },
      { row: 2001, column: 0 },
      { row: 2001, column: 4 },
    ];
    const all = [first, second, third];
    expect(all.map((match) => search.step(match, 1))).toEqual([second, third, first]);
    expect(all.map((match) => search.step(match, -1))).toEqual([third, first, second]);
    expect(all.map((match) => search.ordinal(match))).toEqual([1, 2, 3]);
    expect(searched(screenOf(), "hit").step(first, 1)).toBeUndefined();
  });

  test("follows a line that wraps into the next page", () => {
    const search = searched(screenOf(`${"x".repeat(COLUMNS * PAGE_ROWS - 2)}needle`), "needle");
    expect(search.step({ row: 0, column: 0 }, 1)).toEqual({
      row: PAGE_ROWS - 1,
      column: COLUMNS - 2,
    });
  });

  test("keeps count as the log grows and a bar changes", () => {
    const screen = screenOf(`${"hit\n".repeat(PAGE_ROWS - 1)}hit`);
    const search = searched(screen, "hit");
    screen.append(encode(`\rout\n${"hit\n".repeat(1000)}`));
    search.scan(() => false);
    expect(search.total).toBe(PAGE_ROWS - 1 + 1000);
  });
});
