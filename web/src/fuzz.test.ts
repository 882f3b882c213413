// Feeds the page's parsers text made of their own tokens. A few seeded inputs run as a test;
// `./dev fuzz page` sets FUZZ_SECONDS, and takes new ones.

import { expect, test } from "vitest";
import { parseReport } from "./job/report";
import { Screen } from "./logs/screen";
import { COLUMNS } from "./logs/terminal";
import { seededRandom } from "./seededRandom.fixture";

const TOKENS = [
  ..."0179.:;-/\\@[]{}|$=\"' \n\r\t\b\x07\x1bdhmsAGJKé".split(""),
  ..."😀 \x1b[ \x1b] 38;5; 48:2: null".split(" "),
  '{"format_version":1,"accuracy":1,"macro_f1":1,"classes":[',
  '],"confusion":[',
  "9".repeat(12),
  "9".repeat(400),
];

function check(text: string) {
  expect(parseReport(text)?.classes).not.toEqual([]);

  const screen = new Screen();
  screen.append(new TextEncoder().encode(text));
  for (let row = 0; row < screen.rowCount; row++) {
    expect(screen.row(row)?.cells.length).toBeLessThanOrEqual(COLUMNS);
    expect(screen.row(row)?.text()).not.toMatch(/\p{Cc}/u);
  }
}

test("any text is read or refused", { timeout: 0 }, () => {
  const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
  const end = Date.now() + 1000 * seconds;
  const random = seededRandom(seconds ? Date.now() : 1);
  let count = 0;
  for (; count < 1000 || Date.now() < end; count++) {
    const length = random(random(2) ? 4 : 13);
    const text = Array.from({ length }, () => TOKENS[random(TOKENS.length)]).join("");
    try {
      check(text);
    } catch (cause) {
      throw new Error(`given ${JSON.stringify(text)}`, { cause });
    }
  }
  if (seconds) console.log(`number_of_executed_units: ${count}`);
});
