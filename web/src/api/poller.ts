/** The least pause between two reads of one query. */
const MIN_PAUSE_MS = 400;
/** The pause is also this many times the last read's length, so a busy scheduler is asked less. */
const PAUSE_FACTOR = 4;
const MAX_PAUSE_MS = 15_000;

/**
 * Decides when a query is read: never twice at once, never without a pause, and not at all while
 * it is paused.
 */
export class Poller {
  private timer: ReturnType<typeof setTimeout> | undefined;
  private reading = false;
  private paused = false;
  private wanted = false;
  private earliest = 0;
  private due = Infinity;

  /** `read` does not throw, and returns the milliseconds after which to read again unasked. */
  constructor(private readonly read: () => Promise<number>) {}

  /** Asks for a read as soon as the pause allows. */
  request(): void {
    this.wanted = true;
    this.plan();
  }

  /** The same without the pause, for when somebody is waiting. */
  hurry(): void {
    this.earliest = 0;
    this.request();
  }

  setPaused(paused: boolean): void {
    this.paused = paused;
    this.plan();
  }

  private plan(): void {
    clearTimeout(this.timer);
    if (this.reading || this.paused) return;
    const delay = Math.max(this.earliest, this.wanted ? 0 : this.due) - performance.now();
    if (delay <= 0) void this.run();
    else if (delay < Infinity) this.timer = setTimeout(() => void this.run(), delay);
  }

  private async run(): Promise<void> {
    this.reading = true;
    this.wanted = false;
    this.earliest = Infinity;
    const start = performance.now();
    const interval = await this.read();
    const end = performance.now();
    const pause = Math.min(Math.max(MIN_PAUSE_MS, PAUSE_FACTOR * (end - start)), MAX_PAUSE_MS);
    // `hurry` may have lowered it meanwhile.
    this.earliest = Math.min(this.earliest, end + pause);
    this.due = end + interval;
    this.reading = false;
    this.plan();
  }
}
