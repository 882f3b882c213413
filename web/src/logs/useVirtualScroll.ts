import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ScrollScale } from "./scrollScale";

/** Moving the scroll bar any sooner would cut a fling short. */
const REST_MS = 200;

/** Scrolls content of any height, and stays at its end until the reader moves away. */
export function useVirtualScroll(contentHeight: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useMemo(() => ({ position: 0, scrollTop: 0, following: true, rest: 0 }), []);
  const [viewHeight, setViewHeight] = useState(0);
  const [, setPlace] = useState<object>();
  const scale = useRef(new ScrollScale(0, 0));
  scale.current = new ScrollScale(contentHeight, viewHeight);
  const { lastPosition, elementHeight } = scale.current;
  if (place.following) place.position = lastPosition;

  function moveScrollBar() {
    if (!scroller.current) return;
    scroller.current.scrollTop = scale.current.scrollTopAt(place.position);
    place.scrollTop = scroller.current.scrollTop;
    setPlace({});
  }

  function scrollTo(position: number) {
    place.position = Math.min(Math.max(position, 0), scale.current.lastPosition);
    place.following = position === Infinity;
    moveScrollBar();
  }

  function onScroll({ currentTarget }: { currentTarget: HTMLElement }) {
    const { scrollTop } = currentTarget;
    if (scrollTop === place.scrollTop) return;
    // A change of size moves scrollTop too, and is not the reader leaving the end.
    if (place.following && currentTarget.clientHeight !== viewHeight) return;
    place.position = scale.current.positionAfter(place.position, place.scrollTop, scrollTop);
    place.following = place.position === scale.current.lastPosition;
    place.scrollTop = scrollTop;
    setPlace({});
    clearTimeout(place.rest);
    if (Math.abs(scale.current.scrollTopAt(place.position) - scrollTop) > 1)
      place.rest = window.setTimeout(moveScrollBar, REST_MS);
  }

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const measure = () => setViewHeight(element.clientHeight);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!scroller.current || !place.following) return;
    // The reader may have just scrolled away, with the event still to come.
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const left = scrollTop < Math.min(place.scrollTop, scrollHeight - clientHeight - 2);
    if (!left) moveScrollBar();
  }, [lastPosition]);

  const { position, scrollTop, following } = place;
  return {
    scroller,
    onScroll,
    scrollTo,
    position,
    scrollTop,
    following,
    viewHeight,
    elementHeight,
  };
}
