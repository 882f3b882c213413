// A map, such as the variables, is typed as lines of NAME=VALUE.

/** One that no line can hold, and so has a field of its own. */
export interface LongPair {
  option: string;
  name: string;
  value: string;
}

const fitsLine = ([name, value]: [string, string]) => !/\s/.test(name) && !/[\r\n]/.test(value);

const inOrder = (pairs: Record<string, string>) =>
  Object.entries(pairs).sort(([a], [b]) => (a < b ? -1 : 1));

export function linesOf(pairs: Record<string, string>): string {
  return inOrder(pairs)
    .filter(fitsLine)
    .map((pair) => pair.join("="))
    .join("\n");
}

export function longPairsOf(option: string, pairs: Record<string, string>): LongPair[] {
  return inOrder(pairs)
    .filter((pair) => !fitsLine(pair))
    .map(([name, value]) => ({ option, name, value }));
}

const nameIn = (pair: string) => pair.split("=", 1)[0] ?? "";

export function readLines(text: string): string[] {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const spaced = lines.find((line) => line.includes("=") && /\s/.test(nameIn(line)));
  if (spaced === undefined) return lines;
  throw new Error(
    `'${spaced.slice(0, 80)}' has a space in or around its name. Write it as NAME=VALUE; ` +
      "all that follows the = is the value.",
  );
}

/** The scheduler would let the last one win, while the form shows both. */
export function checkNamesDiffer(pairs: readonly string[]) {
  const seen = new Set<string>();
  for (const name of pairs.map(nameIn)) {
    if (seen.has(name)) throw new Error(`${name} is given twice. Remove one of the two.`);
    seen.add(name);
  }
}
