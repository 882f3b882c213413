import { useMemo } from "preact/hooks";
import { LogRow } from "./LogRow";
import { Screen } from "./screen";
import "./LogViewer.css";

const MOST_ROWS = 12;

/** The last rows of a short stretch of a log. */
export function Excerpt({ bytes }: { bytes: Uint8Array }) {
  const rows = useMemo(() => {
    const screen = new Screen();
    screen.append(bytes);
    const count = Math.min(screen.rowCount, MOST_ROWS);
    return Array.from({ length: count }, (_, index) => screen.row(screen.rowCount - count + index));
  }, [bytes]);
  return (
    <div class="log-pane log-excerpt" role="region" aria-label="The end of the log" tabIndex={0}>
      {rows.map((row, index) => row && <LogRow key={index} row={row} highlights={[]} />)}
    </div>
  );
}
