import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { api } from "./clients";
import type { Rights } from "./rights";
import { useLive } from "./useLive";

const REFRESH_MS = 30_000;

export interface Caller extends Rights {
  team: boolean;
  /** The scheduler has answered, or failed to. Until then only the name is known. */
  settled: boolean;
}

const UNKNOWN: Caller = { name: "", admin: false, queues: [], team: false, settled: false };

export const CallerContext = createContext(UNKNOWN);

/** Who is signed in. */
export const useCaller = () => useContext(CallerContext);

/** Follows the rights of the session's user, which an admin may change. */
export function useLiveCaller(name: string): Caller {
  const { data, error } = useLive((signal) => api.access.getCaller({}, { signal }), [name], {
    refresh: REFRESH_MS,
  });
  const settled = data !== undefined || error !== undefined;
  return useMemo(
    () => ({ ...UNKNOWN, ...data?.user, name, team: data?.team ?? false, settled }),
    [name, data, settled],
  );
}
