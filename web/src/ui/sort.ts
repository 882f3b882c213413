export interface Sort {
  key: string;
  descending: boolean;
}

export type SortValue = string | number | bigint | undefined;

const collator = new Intl.Collator("en", { numeric: true });

function compare(a: string | number | bigint, b: string | number | bigint): number {
  if (typeof a === "string" && typeof b === "string") return collator.compare(a, b);
  if (typeof a === "string") return 1;
  if (typeof b === "string") return -1;
  return a < b ? -1 : a > b ? 1 : 0;
}

/** A sorted copy. Numbers go before words, and rows with no value or NaN are last either way. */
export function sortRows<Row>(
  rows: readonly Row[],
  valueOf: (row: Row) => SortValue,
  descending: boolean,
): Row[] {
  const valued: [Row, string | number | bigint][] = [];
  const rest: Row[] = [];
  for (const row of rows) {
    const value = valueOf(row);
    if (value === undefined || Number.isNaN(value)) rest.push(row);
    else valued.push([row, value]);
  }
  valued.sort(([, a], [, b]) => (descending ? compare(b, a) : compare(a, b)));
  return [...valued.map(([row]) => row), ...rest];
}
