import { withoutControls } from "../ui/format";

/** Without it Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";
// A spreadsheet that splits at semicolons or tabs sees no quotes, and so begins a cell after each.
const BEFORE_FORMULA = /(?<=^|[;\t\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: string | number): string {
  if (typeof value === "number") return String(Number(value.toFixed(6)));
  const text = withoutControls(value).replace(BEFORE_FORMULA, "'");
  return /^[\w.-]*$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`;
}

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. */
export function toCsv(rows: readonly (readonly (string | number)[])[]): string {
  return BYTE_ORDER_MARK + rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}
