import { Page, type Row } from "./page";
import { Terminal } from "./terminal";

export const PAGE_ROWS = 256;
const PIECE_BYTES = 8192;
const PAGES_KEPT = 8;

/** A stretch of the log, or the length of one that is missing, and the terminal before it. */
interface Piece {
  content: Uint8Array | number;
  before: Terminal;
}

/** A page, and how far its drawing has come. */
interface Drawing {
  page: Page;
  terminal: Terminal;
  nextPiece: number;
}

function play(terminal: Terminal, content: Piece["content"], page?: Page): void {
  if (typeof content === "number") terminal.skip(content, page);
  else terminal.write(content, page);
}

/** A log as a terminal would show it. It keeps the bytes, and draws only the rows asked for. */
export class Screen {
  byteCount = 0;
  private readonly terminal = new Terminal();
  private readonly pieces: Piece[] = [];
  /** By page number, with the most recently used last. */
  private readonly drawings = new Map<number, Drawing>();

  get rowCount(): number {
    return this.terminal.rowCount;
  }

  get widestRow(): number {
    return this.terminal.widestRow;
  }

  /** How many pages at the start can no longer change. */
  get settledPages(): number {
    return Math.floor(Math.max(0, this.terminal.topRow - 1) / PAGE_ROWS);
  }

  append(bytes: Uint8Array): void {
    this.byteCount += bytes.length;
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      this.add(bytes.subarray(at, at + PIECE_BYTES));
  }

  skip(missingBytes: number): void {
    this.add(missingBytes);
  }

  bytes(): Uint8Array[] {
    return this.pieces.flatMap(({ content }) => (typeof content === "number" ? [] : [content]));
  }

  row(number: number): Row | undefined {
    return this.page(Math.floor(number / PAGE_ROWS)).row(number);
  }

  page(number: number): Page {
    const drawing = this.drawings.get(number) ?? this.beginDrawing(number);
    this.drawings.delete(number);
    this.drawings.set(number, drawing);
    for (const oldest of this.drawings.keys()) {
      if (this.drawings.size <= PAGES_KEPT) break;
      this.drawings.delete(oldest);
    }
    const { page, terminal } = drawing;
    while (terminal.topRow < page.end) {
      const piece = this.pieces[drawing.nextPiece];
      if (!piece) break;
      play(terminal, piece.content, page);
      drawing.nextPiece++;
    }
    return page;
  }

  private add(content: Piece["content"]): void {
    this.pieces.push({ content, before: this.terminal.copy() });
    play(this.terminal, content);
  }

  /** Starts at the last piece before which the cursor had never reached the page. */
  private beginDrawing(number: number): Drawing {
    const first = number * PAGE_ROWS;
    let [low, high] = [0, this.pieces.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.pieces[middle]?.before.lastRow ?? first) < first) low = middle;
      else high = middle - 1;
    }
    return {
      // The extra row lets a search follow a line that wraps into the next page.
      page: new Page(first, first + PAGE_ROWS + 1),
      terminal: this.pieces[low]?.before.copy() ?? new Terminal(),
      nextPiece: low,
    };
  }
}
