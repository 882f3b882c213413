import { expect, test } from "vitest";
import { type LogChunk, LogReader } from "./reader";

/** A reader whose calls get these answers, one after another. An Error breaks a call off. */
function readerOf(tail: boolean, ...answers: ([offset: number, text: string] | Error)[][]) {
  const asked: number[] = [];
  const reader = new LogReader(async function* ({ offset }): AsyncIterable<LogChunk> {
    asked.push(offset);
    for (const chunk of await Promise.resolve(answers.shift() ?? [])) {
      if (chunk instanceof Error) throw chunk;
      yield { offset: BigInt(chunk[0]), data: new TextEncoder().encode(chunk[1]) };
    }
  }, tail);
  const lines = () =>
    Array.from({ length: reader.screen.rowCount }, (_, number) => {
      const row = reader.screen.row(number);
      return row?.missingBytes || row?.text();
    });
  return { reader, asked, lines };
}

test("a tail begins at a whole line", async () => {
  const { reader, lines } = readerOf(true, [[100, "rest\nwhole\n"]]);
  await reader.read();
  expect(lines()).toEqual(["whole"]);
  expect(reader.start).toBe(105);
});

test("a short log keeps its first line, also if it was empty at first", async () => {
  const { reader, lines } = readerOf(true, [], [[0, "one\ntwo\n"]]);
  await reader.read();
  await reader.read();
  expect(lines()).toEqual(["one", "two"]);
  expect(reader.start).toBe(0);
});

test("a broken call carries on at the next byte", async () => {
  const { reader, asked, lines } = readerOf(
    true,
    [[0, "one\nt"], new Error("away")],
    [[5, "wo\n"]],
  );
  await expect(reader.read()).rejects.toThrow("away");
  await reader.read();
  expect(asked).toEqual([0, 5]);
  expect(lines()).toEqual(["one", "two"]);
});

test("a jump in offsets shows how much was dropped", async () => {
  const { reader, lines } = readerOf(false, [
    [0, "start\n"],
    [1006, "end\n"],
  ]);
  await reader.read();
  expect(lines()).toEqual(["start", 1000, "end"]);
});
