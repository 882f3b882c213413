import { useState } from "preact/hooks";
import { withoutControls } from "../ui/format";
import { Icon } from "../ui/Icon";
import { fileName } from "./filePaths";
import type { FileSource } from "./source";
import "./Picture.css";

/** A stored image, or a mark in its place if the file turns out to be none. */
export function Picture({ source, path }: { source: FileSource; path: Uint8Array }) {
  const url = source.url(path);
  const [failed, setFailed] = useState("");
  const name = withoutControls(fileName(path));
  return failed === url ? (
    <span class="picture unreadable" role="img" aria-label={`${name} cannot be shown as a picture`}>
      <Icon name="warning" />
      No picture
    </span>
  ) : (
    <img
      class="picture"
      loading="lazy"
      decoding="async"
      src={url}
      alt={name}
      onError={() => setFailed(url)}
    />
  );
}
