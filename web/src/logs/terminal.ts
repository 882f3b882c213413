import type { Page } from "./page";
import { PLAIN, restyle, type Style } from "./style";

/** Longer lines wrap, so that no row is too much to draw. */
export const COLUMNS = 1000;
/** How far the cursor can go up. Rows above that never change again. */
const SCREEN_ROWS = 60;
const LONGEST_SEQUENCE = 256;
const LONGEST_STRING = 4096;
const REPLACEMENT = 0xfffd;
const [BELL, BACKSPACE, TAB, NEWLINE, RETURN, ESCAPE, DELETE] = [7, 8, 9, 10, 13, 27, 127];
/** By the number of bytes that follow the first: anything less is an overlong form. */
const LEAST_CODE_POINT = [0, 0x80, 0x800, 0x10000];

/** What the next byte belongs to. A string is a window's title, a link's target or the like. */
type Mode = "text" | "character" | "escape" | "charset" | "sequence" | "string";

/** Surrogates are not characters, and these controls would reorder or break a row. */
function isDrawable(codePoint: number): boolean {
  if (codePoint < 0xa0 || codePoint > 0x10ffff) return false;
  if (codePoint >= 0x2028 && codePoint <= 0x202e) return false;
  if (codePoint >= 0x2066 && codePoint <= 0x2069) return false;
  return codePoint < 0xd800 || codePoint > 0xdfff;
}

/**
 * A terminal's cursor and parser, without its screen. It is small, so a copy can be kept for any
 * place in a log, and drawing can begin there. Bytes may be cut anywhere between two writes.
 *
 * Clearing the screen and absolute moves are ignored, as they would hide part of the log.
 */
export class Terminal {
  /** The lowest row that the cursor has reached. */
  lastRow = 0;
  /** Leaves out the empty row after a final newline. */
  rowCount = 0;
  widestRow = 0;
  private row = 0;
  private column = 0;
  private style: Style = PLAIN;
  private mode: Mode = "text";
  private parameters = "";
  private stringBytes = 0;
  private codePoint = 0;
  private bytesExpected = 0;
  private bytesSeen = 0;

  /** The highest row that can still change. */
  get topRow(): number {
    return Math.max(0, this.lastRow - SCREEN_ROWS);
  }

  copy(): Terminal {
    return Object.assign(new Terminal(), this);
  }

  /** Without a page it only follows the cursor, which is much quicker. */
  write(bytes: Uint8Array, page?: Page): void {
    let at = 0;
    while (at < bytes.length) {
      const byte = bytes[at] ?? 0;
      if (this.mode !== "text") {
        if (this.continueWith(byte, page)) at++;
        else this.mode = "text";
      } else if (byte >= 0x20 && byte < DELETE) {
        at = this.printAscii(bytes, at, page);
      } else {
        this.begin(byte, page);
        at++;
      }
    }
  }

  /** Gives a stretch of dropped bytes a row of its own, and starts afresh below it. */
  skip(missingBytes: number, page?: Page): void {
    this.row = this.rowCount;
    const row = page?.row(this.row);
    if (row) row.missingBytes = missingBytes;
    this.mode = "text";
    this.style = PLAIN;
    this.newLine();
  }

  private printAscii(bytes: Uint8Array, from: number, page?: Page): number {
    this.wrapIfFull(page);
    const limit = Math.min(bytes.length, from + COLUMNS - this.column);
    let to = from + 1;
    for (; to < limit; to++) {
      const byte = bytes[to] ?? 0;
      if (byte < 0x20 || byte >= DELETE) break;
    }
    page?.row(this.row)?.putAscii(this.column, bytes, from, to, this.style);
    this.advance(to - from);
    return to;
  }

  private print(codePoint: number, page?: Page): void {
    this.wrapIfFull(page);
    page?.row(this.row)?.put(this.column, codePoint, this.style);
    this.advance(1);
  }

  private advance(columns: number): void {
    this.column += columns;
    this.widestRow = Math.max(this.widestRow, this.column);
    this.rowCount = Math.max(this.rowCount, this.row + 1);
  }

  private wrapIfFull(page?: Page): void {
    if (this.column < COLUMNS) return;
    const row = page?.row(this.row);
    if (row) row.wraps = true;
    this.newLine();
  }

  private newLine(): void {
    this.column = 0;
    this.row++;
    this.rowCount = Math.max(this.rowCount, this.row);
    this.lastRow = Math.max(this.lastRow, this.row);
  }

  private moveTo(row: number, column: number): void {
    this.row = Math.min(Math.max(row, this.topRow), this.lastRow);
    this.column = Math.min(Math.max(column, 0), COLUMNS - 1);
  }

  /** Acts on a control byte, or on the first byte of a longer character. */
  private begin(byte: number, page?: Page): void {
    if (byte === NEWLINE) this.newLine();
    else if (byte === RETURN) this.column = 0;
    else if (byte === ESCAPE) this.mode = "escape";
    else if (byte === BACKSPACE) this.moveTo(this.row, this.column - 1);
    else if (byte === TAB) this.column = Math.min(COLUMNS, (this.column | 7) + 1);
    else if (byte >= 0xc2 && byte <= 0xf4) {
      this.mode = "character";
      this.bytesExpected = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
      this.bytesSeen = 0;
      this.codePoint = byte & (0x3f >> this.bytesExpected);
    } else if (byte > DELETE) this.print(REPLACEMENT, page);
  }

  /** False if the byte does not belong to what was begun, and so is text again. */
  private continueWith(byte: number, page?: Page): boolean {
    if (this.mode === "character") return this.continueCharacter(byte, page);
    if (this.mode === "string") {
      if (byte === BELL) this.mode = "text";
      return byte !== ESCAPE && byte !== NEWLINE && ++this.stringBytes < LONGEST_STRING;
    }
    if (byte < 0x20 || byte >= DELETE) return false;
    const character = String.fromCharCode(byte);
    if (this.mode === "sequence") {
      if (byte < 0x40) return (this.parameters += character).length < LONGEST_SEQUENCE;
      this.mode = "text";
      if (/^[\d;:]*$/.test(this.parameters)) this.execute(character, page);
    } else if (this.mode === "escape" && character === "[") {
      this.mode = "sequence";
      this.parameters = "";
    } else if (this.mode === "escape" && "]P_^X".includes(character)) {
      this.mode = "string";
      this.stringBytes = 0;
    } else {
      this.mode = byte < 0x30 ? "charset" : "text";
    }
    return true;
  }

  private continueCharacter(byte: number, page?: Page): boolean {
    if ((byte & 0xc0) !== 0x80) {
      this.print(REPLACEMENT, page);
      return false;
    }
    this.codePoint = (this.codePoint << 6) | (byte & 0x3f);
    if (++this.bytesSeen === this.bytesExpected) {
      const shortest = this.codePoint >= (LEAST_CODE_POINT[this.bytesExpected] ?? 0);
      this.print(shortest && isDrawable(this.codePoint) ? this.codePoint : REPLACEMENT, page);
      this.mode = "text";
    }
    return true;
  }

  private execute(command: string, page?: Page): void {
    if (command === "m") {
      this.style = restyle(this.style, this.parameters);
      return;
    }
    const argument = parseInt(this.parameters) || 0;
    const count = argument || 1;
    const { row, column } = this;
    if (command === "A") this.moveTo(row - count, column);
    else if (command === "B") this.moveTo(row + count, column);
    else if (command === "C") this.moveTo(row, column + count);
    else if (command === "D") this.moveTo(row, column - count);
    else if (command === "E") this.moveTo(row + count, 0);
    else if (command === "F") this.moveTo(row - count, 0);
    else if (command === "G") this.moveTo(row, count - 1);
    else if (command === "K")
      page?.row(row)?.erase(argument === 0 ? column : 0, argument === 1 ? column + 1 : Infinity);
    else if (command === "J" && argument === 0) {
      for (let below = row; below <= this.lastRow; below++)
        page?.row(below)?.erase(below === row ? column : 0);
    }
  }
}
