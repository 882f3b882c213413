import { useRef } from "preact/hooks";
import { hrefWith, navigate, queryParam } from "../app/router";
import { Icon } from "./Icon";

interface PagerProps {
  /** The `next_page_token` of the page that is shown. */
  next: string;
  words: [first: string, previous: string, next: string];
}

/** Walks through a listing whose page token is the query's `page`. */
export function Pager({ next, words: [firstWord, previousWord, nextWord] }: PagerProps) {
  // Tokens only lead onwards, so remember which page led to which.
  const cameFrom = useRef(new Map<string, string>()).current;
  const pager = useRef<HTMLElement>(null);
  const page = queryParam("page");
  if (!page && !next) return null;
  const previous = cameFrom.get(page);
  function go(token: string | undefined) {
    navigate(hrefWith({ page: token }));
    pager.current?.parentElement?.scrollIntoView();
  }
  function goOn() {
    cameFrom.set(next, page);
    go(next);
  }
  return (
    <nav ref={pager} class="row pager" aria-label="Pages">
      <button type="button" class="button" disabled={!page} onClick={() => go(previous)}>
        <Icon name="left" />
        {page && previous === undefined ? firstWord : previousWord}
      </button>
      <button type="button" class="button" disabled={!next} onClick={goOn}>
        {nextWord}
        <Icon name="right" />
      </button>
    </nav>
  );
}
