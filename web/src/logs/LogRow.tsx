import { formatBytes } from "../ui/format";
import type { Row } from "./page";
import { PLAIN, type Style } from "./style";

/** Columns that match a search. */
export interface Highlight {
  from: number;
  to: number;
  selected: boolean;
}

function css(style: Style) {
  if (style === PLAIN) return undefined;
  const { color, background, inverse } = style;
  const lines = [style.underline && "underline", style.struck && "line-through"];
  // The named colours are pale, so the usual pale text could not be read on them.
  const onPale = background?.startsWith("var(") && background !== "var(--ansi-0)";
  const text = color ?? (onPale ? "var(--log-background)" : undefined);
  return {
    color: inverse ? (background ?? "var(--log-background)") : text,
    background: inverse ? (color ?? "var(--log-text)") : background,
    fontWeight: style.bold ? "bold" : undefined,
    fontStyle: style.italic ? "italic" : undefined,
    opacity: style.dim ? "0.65" : undefined,
    textDecoration: lines.filter(Boolean).join(" "),
  };
}

function styledText(row: Row, from: number, to: number) {
  const spans = [];
  for (let start = from, end = from; start < to; start = end) {
    const style = row.styles[start] ?? PLAIN;
    while (end < to && row.styles[end] === style) end++;
    spans.push(<span style={css(style)}>{row.text(start, end)}</span>);
  }
  return spans;
}

/** `highlights` are in order. */
export function LogRow({ row, highlights }: { row: Row; highlights: Highlight[] }) {
  if (row.missingBytes > 0) {
    return (
      <div class="log-row log-gap">
        {formatBytes(row.missingBytes)} dropped here, as the log outgrew the cluster's limit
      </div>
    );
  }
  const parts = [];
  let column = 0;
  for (const { from, to, selected } of highlights) {
    const text = row.text(Math.max(from, column), to);
    parts.push(...styledText(row, column, from), <mark aria-current={selected}>{text}</mark>);
    column = to;
  }
  return (
    <div class="log-row">
      {parts}
      {styledText(row, column, row.cells.length)}
    </div>
  );
}
