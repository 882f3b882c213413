import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { type Highlight, LogRow } from "./LogRow";
import type { Screen } from "./screen";
import type { Match, Search } from "./search";
import { COLUMNS } from "./terminal";
import { useVirtualScroll } from "./useVirtualScroll";

/** As in LogViewer.css. */
const ROW_HEIGHT = 18;
const PADDING = 8;
/** Drawn beyond each edge, since the browser scrolls before it tells us. */
const SPARE_ROWS = 16;

interface Props {
  screen: Screen;
  version: number;
  search: Search | undefined;
  match: Match | undefined;
}

function highlightsIn(row: number, { search, match }: Props): Highlight[] {
  if (!search) return [];
  const startingIn = (start: number, shift: number) =>
    search.columnsIn(start).map((column) => ({
      from: column + shift,
      to: column + shift + search.length,
      selected: match?.row === start && match.column === column,
    }));
  const wrapped = row > 0 ? startingIn(row - 1, -COLUMNS).filter(({ to }) => to > 0) : [];
  return [...wrapped, ...startingIn(row, 0)];
}

/** The rows in view of a screen of any length. */
export function LogRows(props: Props) {
  const { screen, match } = props;
  const scroll = useVirtualScroll(screen.rowCount * ROW_HEIGHT + 2 * PADDING);
  const { position, viewHeight, scroller, scrollTo } = scroll;

  // When earlier output arrives, what the reader looks at stays where it is.
  const before = useRef(screen);
  useLayoutEffect(() => {
    const added = screen.rowCount - before.current.rowCount;
    if (screen !== before.current && !scroll.following) scrollTo(position + added * ROW_HEIGHT);
    before.current = screen;
  }, [screen]);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!match || !element) return;
    const top = match.row * ROW_HEIGHT;
    const inView = top >= position && top + 2 * ROW_HEIGHT <= position + viewHeight;
    scrollTo(inView ? position : top - viewHeight / 2);
    const left = (match.column / screen.widestRow) * element.scrollWidth;
    element.scrollLeft = left < element.clientWidth * 0.7 ? 0 : left - element.clientWidth / 2;
  }, [match]);

  const first = Math.max(0, Math.floor(position / ROW_HEIGHT) - SPARE_ROWS);
  const end = Math.min(
    screen.rowCount,
    Math.ceil((position + viewHeight) / ROW_HEIGHT) + SPARE_ROWS,
  );
  const rows = [];
  for (let number = first; number < end; number++) {
    const row = screen.row(number);
    if (row) rows.push(<LogRow key={number} row={row} highlights={highlightsIn(number, props)} />);
  }
  const top = scroll.scrollTop - position + first * ROW_HEIGHT + PADDING;

  return (
    <>
      <div
        ref={scroller}
        class="log-scroll"
        role="region"
        aria-label="Log"
        tabIndex={0}
        onScroll={scroll.onScroll}
        onKeyDown={(event) => {
          if (event.key !== "Home" && event.key !== "End") return;
          event.preventDefault();
          scrollTo(event.key === "Home" ? 0 : Infinity);
        }}
      >
        <div
          class="log-content"
          style={{ height: `${scroll.elementHeight}px`, width: `${screen.widestRow + 4}ch` }}
        >
          <div style={{ transform: `translateY(${top}px)` }}>{rows}</div>
        </div>
      </div>
      {!scroll.following && (
        <button type="button" class="button log-end" onClick={() => scrollTo(Infinity)}>
          <Icon name="down" /> To the end
        </button>
      )}
    </>
  );
}
