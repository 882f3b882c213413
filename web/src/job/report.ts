export interface ClassScores {
  name: string;
  precision: number;
  recall: number;
  f1: number;
  support: number;
}

export interface Mistake {
  image: string;
  class: string;
  predicted: string;
  confidence: number;
  /** A path among the job's outputs. */
  picture?: string;
}

/** What the trainer says of a classifier. */
export interface Report {
  accuracy: number;
  macroF1: number;
  split: string;
  /** The images that were scored also chose the epoch, which flatters the scores. */
  splitChoseEpoch: boolean;
  classes: ClassScores[];
  /** A row for each true class, with a column for each predicted one. */
  confusion: number[][];
  mistakes: Mistake[];
}

export interface Confusion {
  actual: number;
  predicted: number;
  count: number;
}

const MOST_MISTAKES = 100;

type Fields = Record<string, unknown>;

function has(value: unknown, types: Record<string, "string" | "number">): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(types).every(([key, type]) => typeof (value as Fields)[key] === type);
}

function isClass(value: unknown): value is ClassScores {
  return has(value, {
    name: "string",
    precision: "number",
    recall: "number",
    f1: "number",
    support: "number",
  });
}

function isMistake(value: unknown): value is Mistake {
  return (
    has(value, { image: "string", class: "string", predicted: "string", confidence: "number" }) &&
    (value.picture === undefined || typeof value.picture === "string")
  );
}

function isMatrix(value: unknown, size: number): value is number[][] {
  const isList = (list: unknown): list is unknown[] => Array.isArray(list) && list.length === size;
  const isCount = (count: unknown) => Number.isSafeInteger(count) && Number(count) >= 0;
  return isList(value) && value.every((row) => isList(row) && row.every(isCount));
}

/** Undefined unless the text is the trainer's kind of report. Any job can leave a report.json. */
export function parseReport(text: string): Report | undefined {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (!has(json, { accuracy: "number", macro_f1: "number" }) || json.format_version !== 1)
    return undefined;
  const { classes, confusion, worst_mistakes: mistakes, split } = json;
  if (!Array.isArray(classes) || classes.length === 0 || !classes.every(isClass)) return undefined;
  if (!isMatrix(confusion, classes.length)) return undefined;
  return {
    accuracy: Number(json.accuracy),
    macroF1: Number(json.macro_f1),
    split: typeof split === "string" ? split : "",
    splitChoseEpoch: json.split_chose_epoch === true,
    classes,
    confusion,
    mistakes: Array.isArray(mistakes) ? mistakes.filter(isMistake).slice(0, MOST_MISTAKES) : [],
  };
}

/** The cells off the diagonal that are not empty, largest first. */
export function confusions(matrix: number[][]): Confusion[] {
  const cells: Confusion[] = [];
  matrix.forEach((row, actual) =>
    row.forEach((count, predicted) => {
      if (count > 0 && predicted !== actual) cells.push({ actual, predicted, count });
    }),
  );
  return cells.sort((a, b) => b.count - a.count);
}

/** The nearest cell within `reach` that is not empty, or else the given one. */
export function nearestFilled(
  matrix: number[][],
  row: number,
  column: number,
  reach: number,
): [row: number, column: number] {
  let nearest: [number, number] = [row, column];
  let least = Infinity;
  for (let y = row - reach; y <= row + reach; y++) {
    for (let x = column - reach; x <= column + reach; x++) {
      const distance = Math.hypot(y - row, x - column);
      if (matrix[y]?.[x] && distance < least) [nearest, least] = [[y, x], distance];
    }
  }
  return nearest;
}

export function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
