import { Screen } from "./screen";

const TAIL_BYTES = 1 << 20;
const BYTES_PER_READ = 8 << 20;
/** A job that prints without end must not fill the browser's memory. */
const MOST_BYTES_KEPT = 512 << 20;
const NEWLINE = 10;

export interface LogChunk {
  offset: bigint;
  data: Uint8Array;
}

export interface LogRange {
  offset: number;
  tailBytes?: number;
  maxBytes: number;
}

export type LogSource = (range: LogRange, signal?: AbortSignal) => AsyncIterable<LogChunk>;

/** Reads one rank's log onto a screen, each byte once, wherever a read breaks off. */
export class LogReader {
  screen = new Screen();
  /** The offset at which the screen begins. */
  start = 0;
  /** The offset after its last byte. */
  offset = 0;

  constructor(
    private readonly source: LogSource,
    private seeksTail: boolean,
  ) {}

  /** Reads a few megabytes at most, and says whether that was all there is. */
  async read(signal?: AbortSignal): Promise<boolean> {
    if (this.screen.byteCount > MOST_BYTES_KEPT) {
      this.screen = new Screen();
      this.seeksTail = true;
    }
    const range: LogRange = this.seeksTail
      ? { offset: 0, maxBytes: BYTES_PER_READ, tailBytes: TAIL_BYTES }
      : { offset: this.offset, maxBytes: BYTES_PER_READ };
    let received = 0;
    for await (const chunk of this.source(range, signal)) {
      received += chunk.data.length;
      this.take(chunk);
    }
    return received < BYTES_PER_READ;
  }

  private take(chunk: LogChunk): void {
    if (chunk.data.length === 0) return;
    const offset = Number(chunk.offset);
    if (this.seeksTail) {
      // A tail begins within a line, and maybe within a character or a sequence.
      const partialLine = offset > 0 ? chunk.data.subarray(0, -1).indexOf(NEWLINE) + 1 : 0;
      this.start = this.offset = offset + partialLine;
      this.seeksTail = false;
    }
    if (offset > this.offset) this.screen.skip(offset - this.offset);
    this.screen.append(chunk.data.subarray(Math.max(0, this.offset - offset)));
    this.offset = offset + chunk.data.length;
  }
}
