import { useMemo, useState } from "preact/hooks";
import { api } from "../api/clients";
import { type Live, useLive } from "../api/useLive";
import { LogReader, type LogSource } from "./reader";

const REFRESH_MS = 500;

export interface LogAddress {
  id: bigint;
  attempt: number;
  rank: number;
}

function sourceAt({ id, attempt, rank }: LogAddress): LogSource {
  return ({ offset, tailBytes, maxBytes }, signal) =>
    api.jobs.streamLogs(
      {
        id,
        attempt,
        rank,
        offsets: { [rank]: BigInt(offset) },
        tailBytes: tailBytes === undefined ? undefined : BigInt(tailBytes),
        maxBytes: BigInt(maxBytes),
      },
      { signal },
    );
}

/** Follows a log from near its end, and reads the rest when asked. */
export function useLog(address: LogAddress, live: boolean) {
  const [, setProgress] = useState(0);
  const readers = useMemo(() => {
    const tail = new LogReader(sourceAt(address), true);
    return { shown: tail, newest: tail };
  }, [address.id, address.attempt, address.rank]);

  const reading: Live<boolean> = useLive(
    async (signal) => {
      for (let done = false; !done;) {
        const reader = readers.newest;
        done = (await reader.read(signal)) && reader === readers.newest;
        // The tail stays in view until the whole log has caught up with it.
        if (done || reader.offset >= readers.shown.offset) readers.shown = reader;
        setProgress(reader.offset);
        // Catching up is no sign of a busy scheduler, so it earns no long pause.
        if (!done) reading.reload();
      }
      return true;
    },
    [readers],
    { refresh: live ? REFRESH_MS : "never" },
  );

  const { shown, newest } = readers;
  return {
    reading,
    screen: shown.screen,
    /** Changes whenever the screen does. */
    version: shown.offset,
    unreadBytes: shown.start,
    /** From 0 to 1 while the whole log is on its way. */
    progress: newest === shown ? undefined : newest.offset / shown.offset,
    loadAll: () => {
      if (readers.newest.start === 0) return;
      readers.newest = new LogReader(sourceAt(address), false);
      setProgress(-1);
      reading.reload();
    },
  };
}
