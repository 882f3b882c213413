import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { formatAgo, formatTime, toMillis, withoutControls } from "./format";
import { useNow } from "./hooks";

/** Text that a user wrote. It takes one line, cut short if need be, unless it may `wrap`. */
export function UserText({ children, wrap = false }: { children: string; wrap?: boolean }) {
  const text = withoutControls(children);
  return (
    <bdi class={wrap ? "user-text wrap" : "user-text"} title={wrap ? undefined : text}>
      {text}
    </bdi>
  );
}

/** Words of the scheduler's, which puts commands between backticks. */
export function Message({ children }: { children: string }) {
  const parts = children.split(/`([^`\n]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

/** `5m ago`, kept up to date, with the exact time as its tooltip. */
export function Ago({ time }: { time: Timestamp | undefined }) {
  const now = useNow();
  if (!time) return null;
  const millis = toMillis(time);
  return (
    <time dateTime={new Date(millis).toISOString()} title={formatTime(millis)}>
      {formatAgo(millis, now)}
    </time>
  );
}
