import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { isOutage } from "./errors";
import { Poller } from "./poller";
import { revision, visible } from "./revision";

/** Readings and estimates change without a new revision. */
const REGARDLESS_MS = 5000;
const OUTAGE_RETRY_MS = 1000;

export interface Live<T> {
  /** The last answer. It stays through a later failure. */
  data: T | undefined;
  /** Why the last read failed. An outage counts only while there is nothing to show. */
  error: unknown;
  /** `data` answers earlier inputs, which only `keepPrevious` allows. */
  stale: boolean;
  /** Reads again now. */
  reload: () => void;
}

export interface LiveOptions {
  /** When to read again: on a change of the cluster, which is the default; never; or each N ms. */
  refresh?: "revision" | "never" | number;
  /** Shows the old answer while the one for new inputs is on its way. */
  keepPrevious?: boolean;
}

interface Answer<T> {
  query: object;
  data?: T;
  error?: unknown;
}

/**
 * Reads at once, anew when `inputs` change, and again as `refresh` says while the tab is visible.
 * `read` gets its last answer for the same inputs. A change of `refresh` brings one more read.
 */
export function useLive<T>(
  read: (signal: AbortSignal, previous: T | undefined) => Promise<T>,
  inputs: readonly unknown[],
  { refresh = "revision", keepPrevious = false }: LiveOptions = {},
): Live<T> {
  const [answer, setAnswer] = useState<Answer<T>>();
  const latest = useRef({ read, refresh });
  latest.current = { read, refresh };

  const query = useMemo(() => {
    const abort = new AbortController();
    let data: T | undefined;
    const poller: Poller = new Poller(async () => {
      let error: unknown;
      try {
        data = await latest.current.read(abort.signal, data);
      } catch (failure) {
        error = failure;
      }
      if (abort.signal.aborted) return Infinity;
      const outage = isOutage(error);
      if (!outage || data === undefined) setAnswer({ query, data, error });
      if (outage) return OUTAGE_RETRY_MS;
      const { refresh } = latest.current;
      return refresh === "never" ? Infinity : refresh === "revision" ? REGARDLESS_MS : refresh;
    });
    return { abort, poller };
  }, inputs);

  useLayoutEffect(() => {
    const { abort, poller } = query;
    // The first read does not wait for the tab to show, so that one in the background has a title.
    poller.hurry();
    const unsubscribe = visible.subscribe((shown) => poller.setPaused(!shown));
    return () => {
      unsubscribe();
      poller.setPaused(true);
      abort.abort();
    };
  }, [query]);

  const lastRefresh = useRef(refresh);
  useLayoutEffect(() => {
    if (refresh !== lastRefresh.current) query.poller.hurry();
    lastRefresh.current = refresh;
    if (refresh !== "revision") return;
    let seen = revision.peek();
    return revision.subscribe((now) => {
      if (now !== seen) query.poller.request();
      seen = now;
    });
  }, [query, refresh]);

  const current = answer?.query === query;
  return {
    data: current || keepPrevious ? answer?.data : undefined,
    error: current ? answer.error : undefined,
    stale: !current && keepPrevious && answer?.data !== undefined,
    reload: () => query.poller.hurry(),
  };
}

/** For what does not change while `inputs` stay the same. */
export const useOnce = <T>(read: (signal: AbortSignal) => Promise<T>, inputs: readonly unknown[]) =>
  useLive(read, inputs, { refresh: "never" });
