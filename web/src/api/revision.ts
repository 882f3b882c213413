// A browser has six connections for all its tabs, so no call stays open. One cheap poll tells
// every view when to read again.
import { signal } from "@preact/signals";
import { api } from "./clients";
import { renewTicketIfOld } from "./session";

const POLL_MS = 300;
const TIMEOUT_MS = 10_000;
// One lost call is not worth a banner.
const FAILURES_TO_BE_OFFLINE = 2;

/** Changes whenever a job, node or queue does. */
export const revision = signal<bigint | undefined>(undefined);
export const offline = signal(false);
export const visible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (visible.value = !document.hidden));

/** Polls until the returned function is called. */
export function watchRevision(): () => void {
  let stopped = false;
  let failures = 0;
  async function poll() {
    if (stopped) return;
    if (visible.peek()) {
      try {
        revision.value = (await api.web.getRevision({}, { timeoutMs: TIMEOUT_MS })).revision;
        failures = 0;
        await renewTicketIfOld();
      } catch {
        failures++;
      }
      offline.value = failures >= FAILURES_TO_BE_OFFLINE;
    }
    setTimeout(() => void poll(), POLL_MS);
  }
  void poll();
  return () => {
    stopped = true;
  };
}
