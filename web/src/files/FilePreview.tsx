import { useLayoutEffect } from "preact/hooks";
import { useOnce } from "../api/useLive";
import { setQuery } from "../app/router";
import type { FileEntry } from "../gen/muster/v1/file_pb";
import { Dialog } from "../ui/Dialog";
import { formatBytes, withoutControls } from "../ui/format";
import { Icon, IconButton } from "../ui/Icon";
import { Empty, Loaded } from "../ui/States";
import { fileName, hasImageName, pathOfParam, pathParam } from "./filePaths";
import { Picture } from "./Picture";
import { PREVIEW_BYTES, readText } from "./readText";
import type { FileSource } from "./source";
import "./FilePreview.css";

function TextPreview({ source, param }: { source: FileSource; param: string }) {
  const live = useOnce(
    (signal) => readText(source.url(pathOfParam(param), true), signal),
    [source.key, param],
  );
  return (
    <Loaded live={live}>
      {({ text, whole }) =>
        text === undefined ? (
          <Empty title="This file is not text">Download it to open it.</Empty>
        ) : text === "" ? (
          <Empty title="This file is empty" />
        ) : (
          <>
            <pre tabIndex={0}>{withoutControls(text.replaceAll("\r\n", "\n"))}</pre>
            {!whole && (
              <p class="muted">
                This is its first {formatBytes(PREVIEW_BYTES)}. Download it for the rest.
              </p>
            )}
          </>
        )
      }
    </Loaded>
  );
}

interface FilePreviewProps {
  source: FileSource;
  /** The file, as the address has it. */
  param: string;
  /** Those that the arrows lead through. */
  files: readonly FileEntry[];
}

export function FilePreview({ source, param, files }: FilePreviewProps) {
  const path = pathOfParam(param);
  const name = withoutControls(fileName(path));
  const at = files.findIndex((file) => pathParam(file.path) === param);
  const entry = files[at];

  function step(by: number) {
    const next = entry && files.at((at + by) % files.length);
    if (next) setQuery({ file: pathParam(next.path) });
  }
  // A plain effect runs after the paint, and would miss a key that comes first.
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      // In the text the arrows scroll, and with Alt they move through the history.
      if (event.target instanceof HTMLPreElement || event.altKey || event.metaKey) return;
      if (event.key === "ArrowLeft") step(-1);
      if (event.key === "ArrowRight") step(1);
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  return (
    <Dialog title={name} class="file-preview" onClose={() => setQuery({ file: undefined })}>
      {hasImageName(path) ? (
        <Picture key={param} source={source} path={path} />
      ) : (
        <TextPreview source={source} param={param} />
      )}
      <div class="row">
        {entry && files.length > 1 && (
          <>
            <IconButton icon="left" label="Previous file" onClick={() => step(-1)} />
            <IconButton icon="right" label="Next file" onClick={() => step(1)} />
          </>
        )}
        {entry && <span class="muted">{formatBytes(entry.sizeBytes)}</span>}
        <a class="button" href={source.url(path, true)} download={name}>
          <Icon name="download" />
          Download
        </a>
      </div>
    </Dialog>
  );
}
