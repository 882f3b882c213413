import { useEffect, useMemo, useState } from "preact/hooks";
import type { Screen } from "./screen";
import { type Match, Search } from "./search";

/** How long a search may keep the page from drawing. */
const SLICE_MS = 24;
const START: Match = { row: 0, column: -1 };

interface Progress {
  search: Search;
  done: boolean;
}

/** Searches a screen in the background, and again as it grows. It selects the first match. */
export function useSearch(screen: Screen, version: number, text: string) {
  const search = useMemo(() => (text ? new Search(screen, text) : undefined), [screen, text]);
  const [progress, setProgress] = useState<Progress>();
  const [selected, setSelected] = useState<{ search: Search; match: Match | undefined }>();

  useEffect(() => {
    if (!search) return;
    const scan = () => {
      const deadline = performance.now() + SLICE_MS;
      const done = search.scan(() => performance.now() > deadline);
      setProgress({ search, done });
      setSelected((old) =>
        old?.search === search && old.match ? old : { search, match: search.step(START, 1) },
      );
      if (!done) timer = setTimeout(scan);
    };
    let timer = setTimeout(scan);
    return () => clearTimeout(timer);
  }, [search, version]);

  const match = selected?.search === search ? selected?.match : undefined;
  return {
    search,
    match,
    ordinal: useMemo(() => match && search?.ordinal(match), [match]),
    done: progress?.search === search && progress?.done === true,
    step: (direction: 1 | -1) => {
      if (search && match) setSelected({ search, match: search.step(match, direction) });
    },
  };
}
