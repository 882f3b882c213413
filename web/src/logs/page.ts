import { PLAIN, type Style } from "./style";

const SPACE = 0x20;

/** One row of a terminal, with a code point and a style for each column. */
export class Row {
  readonly cells: number[] = [];
  readonly styles: Style[] = [];
  /** Its line was too long, and goes on in the next row. */
  wraps = false;
  /** It stands for this many bytes that the scheduler dropped. */
  missingBytes = 0;

  put(column: number, codePoint: number, style: Style): void {
    this.padTo(column);
    this.cells[column] = codePoint;
    this.styles[column] = style;
  }

  putAscii(column: number, bytes: Uint8Array, from: number, to: number, style: Style): void {
    this.padTo(column);
    const { cells, styles } = this;
    for (let at = from; at < to; at++, column++) {
      cells[column] = bytes[at] ?? SPACE;
      styles[column] = style;
    }
  }

  erase(from: number, to = Infinity): void {
    if (to < this.cells.length) {
      this.cells.fill(SPACE, from, to);
      this.styles.fill(PLAIN, from, to);
    } else if (from < this.cells.length) {
      this.cells.length = this.styles.length = from;
      this.wraps = false;
    }
  }

  text(from = 0, to = this.cells.length): string {
    return String.fromCodePoint(...this.cells.slice(from, to));
  }

  private padTo(column: number): void {
    while (this.cells.length < column) {
      this.cells.push(SPACE);
      this.styles.push(PLAIN);
    }
  }
}

/** The rows from `first` up to `end`. What a terminal draws elsewhere is not kept. */
export class Page {
  private readonly rows: Row[];

  constructor(
    readonly first: number,
    readonly end: number,
  ) {
    this.rows = Array.from({ length: end - first }, () => new Row());
  }

  row(number: number): Row | undefined {
    return number >= this.first && number < this.end ? this.rows[number - this.first] : undefined;
  }
}
