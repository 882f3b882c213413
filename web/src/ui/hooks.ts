import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { describeError } from "../api/errors";
import { withoutControls } from "./format";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${withoutControls(title)} · Muster`;
  }, [title]);
}

const seconds = signal(0);
setInterval(() => document.hidden || seconds.value++, 1000);

/** The time in milliseconds. The component renders again each second. */
export function useNow(): number {
  void seconds.value;
  return Date.now();
}

function isTyping(target: EventTarget | null): boolean {
  return (
    target instanceof Element &&
    target.matches("input:not([type=checkbox], [type=radio]), textarea, select")
  );
}

/** Calls a handler for its `KeyboardEvent.key`, unless a field or a dialog has the keyboard. */
export function useKeys(handlers: Record<string, () => void>): void {
  const latest = useRef(handlers);
  latest.current = handlers;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      const handler = latest.current[event.key];
      if (!handler || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey)
        return;
      if (isTyping(event.target) || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      handler();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export interface Action {
  /** Does nothing while an earlier run is under way. */
  run: () => void;
  busy: boolean;
  /** Why the last run failed, in words. */
  error: string | undefined;
}

/** For a button that changes something. */
export function useAction(act: () => Promise<unknown>): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  function run() {
    if (state.busy) return;
    setState({ busy: true });
    act().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: describeError(error) }),
    );
  }
  return { run, busy: state.busy, error: state.error };
}
