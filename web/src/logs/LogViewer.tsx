import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { describeError } from "../api/errors";
import { formatBytes, formatCount, formatPercent } from "../ui/format";
import { useKeys } from "../ui/hooks";
import { IconButton } from "../ui/Icon";
import { save } from "../ui/save";
import { Notice } from "../ui/States";
import { LogRows } from "./LogRows";
import { type LogAddress, useLog } from "./useLog";
import { useSearch } from "./useSearch";
import "./LogViewer.css";

interface Props {
  address: LogAddress;
  /** The attempt has not ended. */
  live: boolean;
  /** Controls to put first in its toolbar. */
  children?: ComponentChildren;
}

export function LogViewer({ address, live, children }: Props) {
  const { reading, screen, version, unreadBytes, progress, loadAll } = useLog(address, live);
  const name = `job-${address.id}-attempt-${address.attempt}-rank-${address.rank}.log`;
  const whole = reading.data !== undefined && unreadBytes === 0;
  const [text, setText] = useState("");
  const found = useSearch(screen, version, whole ? text : "");
  const field = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => field.current?.select() });

  const [saving, setSaving] = useState(false);
  useEffect(() => {
    if (!whole && (text || saving)) loadAll();
    if (!whole || !saving) return;
    save(screen.bytes(), name);
    setSaving(false);
  }, [whole, text, saving, reading.data, name]);

  const total = found.search?.total ?? 0;
  const tally = found.ordinal
    ? `${formatCount(found.ordinal)} of ${formatCount(total)}${found.done ? "" : "+"}`
    : found.done
      ? "No matches"
      : "Searching…";

  return (
    <div class="log" data-whole={whole}>
      <div class="row">
        {children}
        <div class="log-search">
          <input
            ref={field}
            type="search"
            aria-label="Search the log"
            placeholder="Search the log"
            maxLength={200}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && found.step(event.shiftKey ? -1 : 1)}
          />
          {text && (
            <>
              <output class="muted num">{tally}</output>
              <IconButton icon="up" label="Previous match" onClick={() => found.step(-1)} />
              <IconButton icon="down" label="Next match" onClick={() => found.step(1)} />
            </>
          )}
          <IconButton
            icon="download"
            label="Download the log"
            disabled={saving || screen.byteCount === 0}
            onClick={() => setSaving(true)}
          />
        </div>
      </div>
      {reading.error !== undefined && <Notice tone="warn">{describeError(reading.error)}</Notice>}
      <div class="log-pane">
        {unreadBytes > 0 && (
          <div class="log-earlier">
            {progress === undefined ? (
              <>
                The first {formatBytes(unreadBytes)} are not shown.
                <button type="button" onClick={loadAll}>
                  Load all
                </button>
              </>
            ) : (
              <span role="status">Loading the whole log… {formatPercent(progress)}</span>
            )}
          </div>
        )}
        {reading.data && screen.rowCount === 0 && (
          <p class="log-empty">{live ? "No output yet." : "This process wrote nothing."}</p>
        )}
        <LogRows
          key={name}
          screen={screen}
          version={version}
          search={found.search}
          match={found.match}
        />
      </div>
    </div>
  );
}
