import type { Row } from "./page";
import { PAGE_ROWS, type Screen } from "./screen";

export interface Match {
  row: number;
  column: number;
}

function lowerCase(codePoint: number): number {
  if (codePoint < 0x80) return codePoint >= 65 && codePoint <= 90 ? codePoint + 32 : codePoint;
  return String.fromCodePoint(codePoint).toLowerCase().codePointAt(0) ?? codePoint;
}

function compare(a: Match, b: Match): number {
  return a.row - b.row || a.column - b.column;
}

/**
 * Finds text, in any letter case, in what a screen shows: colours do not split a word, and what
 * was overwritten is gone. It keeps only a count for each page, however many matches there are.
 */
export class Search {
  private readonly needle: number[];
  private readonly counts: number[] = [];
  private nextPage = 0;

  constructor(
    private readonly screen: Screen,
    text: string,
  ) {
    this.needle = Array.from(text, (character) => lowerCase(character.codePointAt(0) ?? 0));
  }

  /** Of each match, in columns. */
  get length(): number {
    return this.needle.length;
  }

  get total(): number {
    return this.countBefore(this.counts.length);
  }

  /** Counts on until `shouldPause`, and says whether it came to the end. Call it as the log grows. */
  scan(shouldPause: () => boolean): boolean {
    while (this.nextPage * PAGE_ROWS < this.screen.rowCount) {
      this.counts[this.nextPage] = this.matchesOnPage(this.nextPage).length;
      this.nextPage++;
      if (this.nextPage <= this.screen.settledPages && shouldPause()) return false;
    }
    this.nextPage = Math.min(this.nextPage, this.screen.settledPages);
    return true;
  }

  /** Where matches begin in a row. The last may run on into the next. */
  columnsIn(row: number): number[] {
    const page = this.screen.page(Math.floor(row / PAGE_ROWS));
    return this.find(page.row(row), page.row(row + 1));
  }

  /** The nearest match after or before a place, going round the ends. */
  step(from: Match, direction: 1 | -1): Match | undefined {
    const pages = this.counts.length;
    const start = Math.min(Math.floor(from.row / PAGE_ROWS), pages - 1);
    for (let turn = 0; turn <= pages; turn++) {
      const page = (start + direction * turn + pages) % pages;
      if (!this.counts[page]) continue;
      const matches = this.matchesOnPage(page).filter(
        (match) => turn > 0 || compare(match, from) * direction > 0,
      );
      if (matches.length > 0) return matches.at(direction > 0 ? 0 : -1);
    }
    return undefined;
  }

  /** Which of all matches this is, from 1. */
  ordinal(match: Match): number {
    const page = Math.floor(match.row / PAGE_ROWS);
    const upToIt = this.matchesOnPage(page).filter((other) => compare(other, match) <= 0);
    return this.countBefore(page) + upToIt.length;
  }

  private countBefore(page: number): number {
    return this.counts.slice(0, page).reduce((sum, count) => sum + count, 0);
  }

  private matchesOnPage(number: number): Match[] {
    const page = this.screen.page(number);
    const matches: Match[] = [];
    for (let row = page.first; row < page.first + PAGE_ROWS; row++) {
      for (const column of this.find(page.row(row), page.row(row + 1)))
        matches.push({ row, column });
    }
    return matches;
  }

  private find(row: Row | undefined, next: Row | undefined): number[] {
    const { needle } = this;
    if (!row || needle.length === 0) return [];
    const cells =
      row.wraps && next ? row.cells.concat(next.cells.slice(0, needle.length - 1)) : row.cells;
    const columns: number[] = [];
    for (let column = 0; column + needle.length <= cells.length; column++) {
      let same = 0;
      while (same < needle.length && lowerCase(cells[column + same] ?? 0) === needle[same]) same++;
      if (same < needle.length) continue;
      columns.push(column);
      column += same - 1;
    }
    return columns;
  }
}
