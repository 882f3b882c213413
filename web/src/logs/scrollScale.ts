/** Browsers cut off elements at 17 or 33 million pixels, and place rows roughly well before that. */
const TALLEST_ELEMENT = 4_000_000;
/** This much at each end is never scaled, so the scroller and the content end together. */
const EDGE = 100_000;

function stretch(value: number, from: number, to: number): number {
  if (from === to || value <= EDGE) return value;
  if (value >= from - EDGE) return to - (from - value);
  return EDGE + ((value - EDGE) * (to - 2 * EDGE)) / (from - 2 * EDGE);
}

/** Relates a position in content of any height to the scrollTop of an element that can exist. */
export class ScrollScale {
  readonly elementHeight: number;
  readonly lastPosition: number;
  private readonly lastScrollTop: number;

  constructor(
    contentHeight: number,
    private readonly viewHeight: number,
  ) {
    this.elementHeight = Math.min(contentHeight, TALLEST_ELEMENT);
    this.lastPosition = Math.max(0, contentHeight - viewHeight);
    this.lastScrollTop = Math.max(0, this.elementHeight - viewHeight);
  }

  scrollTopAt(position: number): number {
    return Math.round(stretch(position, this.lastPosition, this.lastScrollTop));
  }

  /** A wheel, a key or a finger moves the content pixel for pixel; the scroll bar jumps to scale. */
  positionAfter(position: number, oldScrollTop: number, scrollTop: number): number {
    if (scrollTop <= 0) return 0;
    if (scrollTop >= this.lastScrollTop - 2) return this.lastPosition;
    const moved = scrollTop - oldScrollTop;
    if (Math.abs(moved) > 2 * this.viewHeight)
      return Math.round(stretch(scrollTop, this.lastScrollTop, this.lastPosition));
    return Math.min(Math.max(position + moved, 0), this.lastPosition);
  }
}
