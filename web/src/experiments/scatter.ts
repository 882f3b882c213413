import { sortRows } from "../ui/sort";
import { numberIn, type Run } from "./runs";

/** From this ratio of the largest value to the smallest, the axis is logarithmic. */
const LOG_SPAN = 50;

/** One parameter against the result. */
export interface Scatter {
  points: { run: Run; x: number; y: number }[];
  /** Unless all its values are numbers, `x` is an index into these. */
  categories: string[] | undefined;
  log: boolean;
}

export function scatterOf(runs: readonly Run[], param: string): Scatter {
  const known = runs.flatMap((run) => {
    const [value, y] = [run.params.get(param), run.result];
    return value === undefined || y === undefined ? [] : [{ run, value, y }];
  });
  const values = [...new Set(known.map(({ value }) => value))];
  const numbers = values.map((value) => numberIn(value) ?? NaN);
  if (numbers.every(Number.isFinite)) {
    const least = Math.min(...numbers);
    return {
      points: known.map(({ run, value, y }) => ({ run, x: Number(value), y })),
      categories: undefined,
      log: least > 0 && Math.max(...numbers) >= LOG_SPAN * least,
    };
  }
  const categories = sortRows(values, (value) => numberIn(value) ?? value, false);
  const places = new Map(categories.map((value, place) => [value, place]));
  return {
    points: known.map(({ run, value, y }) => ({ run, x: places.get(value) ?? 0, y })),
    categories,
    log: false,
  };
}
