import { Code } from "@connectrpc/connect";
import type { ComponentChildren } from "preact";
import { describeError, hasCode, isOutage } from "../api/errors";
import type { Live } from "../api/useLive";
import type { Tone } from "./Badge";
import { sentence } from "./format";
import { Message } from "./Text";
import "./States.css";

/** Nothing to show. The children say what to do next. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Notice({
  tone = "neutral",
  children,
}: {
  tone?: Tone;
  children: ComponentChildren;
}) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {typeof children === "string" ? <Message>{children}</Message> : children}
    </div>
  );
}

/** It fades in late, so that a quick answer shows no flicker. */
export function Loading() {
  return (
    <div class="loading" role="status">
      Loading…
    </div>
  );
}

export function ErrorState({ error, retry }: { error: unknown; retry?: () => void }) {
  if (isOutage(error)) {
    return (
      <Empty title="Waiting for the scheduler">
        <p>This shows as soon as it answers.</p>
      </Empty>
    );
  }
  const missing = hasCode(error, Code.NotFound);
  return (
    <Empty title={missing ? "Not found" : "This could not be read"}>
      <p role="alert">
        <Message>{sentence(describeError(error))}</Message>
      </p>
      {missing && <a href="/jobs">See the recent jobs</a>}
      {!missing && retry && (
        <button type="button" class="button" onClick={retry}>
          Try again
        </button>
      )}
    </Empty>
  );
}

interface LoadedProps<T> {
  live: Live<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows the children once there is data, and until then why there is none. */
export function Loaded<T>({ live, children }: LoadedProps<T>) {
  if (live.data === undefined) {
    return live.error ? <ErrorState error={live.error} retry={live.reload} /> : <Loading />;
  }
  return (
    <>
      {live.error !== undefined && (
        <Notice tone="warn">This may be out of date. {describeError(live.error)}</Notice>
      )}
      {children(live.data)}
    </>
  );
}
