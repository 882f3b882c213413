import { useLive } from "../api/useLive";
import { hrefWith, queryParam, setQuery } from "../app/router";
import type { FileEntry } from "../gen/muster/v1/file_pb";
import { Badge } from "../ui/Badge";
import { formatBytes, formatCount, withoutControls } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import {
  fileName,
  isFile,
  isFolder,
  isImage,
  isReadable,
  isWithheld,
  pathOfParam,
  pathParam,
  pathText,
  trailTo,
} from "./filePaths";
import { FilePreview } from "./FilePreview";
import { Picture } from "./Picture";
import type { FilePage, FileSource } from "./source";
import "./FolderBrowser.css";

const PAGE_SIZE = 200;

const folderHref = (path: Uint8Array) =>
  hrefWith({ folder: pathParam(path), file: undefined, view: undefined });

const previewHref = (entry: FileEntry) => hrefWith({ file: pathParam(entry.path) });

function Breadcrumbs({ folder }: { folder: Uint8Array }) {
  const trail = [new Uint8Array(), ...trailTo(folder)];
  return (
    <nav class="breadcrumbs" aria-label="Folder">
      {trail.map((path, index) => (
        <a
          key={index}
          href={folderHref(path)}
          aria-current={index === trail.length - 1 ? "location" : undefined}
        >
          {index === 0 ? "All files" : <UserText>{fileName(path)}</UserText>}
        </a>
      ))}
    </nav>
  );
}

function EntryName({ entry }: { entry: FileEntry }) {
  const name = <UserText>{fileName(entry.path)}</UserText>;
  if (!isFile(entry) && !isFolder(entry)) {
    return (
      <span class="entry-name">
        <Icon name="right" />
        {name}
        <span class="muted">
          links to <UserText>{pathText(entry.linkTarget)}</UserText>
        </span>
      </span>
    );
  }
  if (isWithheld(entry)) {
    return (
      <span class="entry-name">
        <Icon name="file" />
        {name}
        <Badge tone="warn">Withheld</Badge>
        <span class="muted wide-only">
          It holds a secret, so only the job's owner and admins can read it.
        </span>
      </span>
    );
  }
  return (
    <a class="entry-name" href={isFolder(entry) ? folderHref(entry.path) : previewHref(entry)}>
      <Icon name={isFolder(entry) ? "folder" : "file"} />
      {name}
      {entry.holdsSecret && <Badge tone="warn">Secret</Badge>}
      {entry.holdsSecret && <span class="muted wide-only">It is withheld from others.</span>}
    </a>
  );
}

function FileTable({ source, entries }: { source: FileSource; entries: FileEntry[] }) {
  const columns: Column<FileEntry>[] = [
    { key: "name", header: "Name", cell: (entry) => <EntryName entry={entry} /> },
    {
      key: "size",
      header: "Size",
      class: "num",
      cell: (entry) => (isFile(entry) || isFolder(entry)) && formatBytes(entry.sizeBytes),
    },
    {
      key: "download",
      header: <span class="visually-hidden">Download</span>,
      cell: (entry) =>
        isReadable(entry) && (
          <a
            class="button quiet square"
            href={source.url(entry.path, true)}
            download={fileName(entry.path)}
            aria-label={`Download ${withoutControls(fileName(entry.path))}`}
          >
            <Icon name="download" />
          </a>
        ),
    },
  ];
  return (
    <Table
      label="Files"
      class="file-table"
      columns={columns}
      rows={[...entries.filter(isFolder), ...entries.filter((entry) => !isFolder(entry))]}
      rowKey={(entry) => pathParam(entry.path)}
    />
  );
}

function PictureGrid({ source, images }: { source: FileSource; images: FileEntry[] }) {
  return (
    <div class="picture-grid">
      {images.map((entry) => (
        <a key={pathParam(entry.path)} href={previewHref(entry)}>
          <Picture source={source} path={entry.path} />
          <small aria-hidden="true">
            <UserText>{fileName(entry.path)}</UserText>
          </small>
        </a>
      ))}
    </div>
  );
}

/** Keeps its place in the query, as `folder`, `file` and `view`. */
export function FolderBrowser({ source, emptyText }: { source: FileSource; emptyText: string }) {
  const folder = pathOfParam(queryParam("folder"));
  // Each further read adds the next page.
  const live = useLive<FilePage>(
    async (signal, before) => {
      if (before?.nextPageToken === "") return before;
      const pageToken = before?.nextPageToken;
      const page = await source.list({ folder, pageSize: PAGE_SIZE, pageToken }, signal);
      return { ...page, entries: [...(before?.entries ?? []), ...page.entries] };
    },
    [source.key, queryParam("folder")],
    { refresh: "never" },
  );
  const entries = live.data?.entries ?? [];
  const images = entries.filter(isImage);
  const view = queryParam("view") || (images.length > entries.length / 2 ? "grid" : "list");
  const pictured = view === "grid" ? images : [];
  const listed = view === "grid" ? entries.filter((entry) => !isImage(entry)) : entries;

  return (
    <div class="folder-browser">
      <div class="row">
        <Breadcrumbs folder={folder} />
        {images.length > 0 && (
          <Segmented
            label="Show as"
            options={[
              ["list", "List"],
              ["grid", "Pictures"],
            ]}
            value={view}
            onChange={(next) => setQuery({ view: next })}
          />
        )}
      </div>
      <Loaded live={live}>
        {({ nextPageToken }) => (
          <>
            {entries.length === 0 && (
              <Empty title="No files">
                <p>
                  {folder.length === 0 ? emptyText : "This folder is empty, or does not exist."}
                </p>
              </Empty>
            )}
            {listed.length > 0 && <FileTable source={source} entries={listed} />}
            {pictured.length > 0 && <PictureGrid source={source} images={pictured} />}
            {nextPageToken && (
              <div class="row">
                <button type="button" class="button" onClick={live.reload}>
                  Show more
                </button>
                <span class="muted">These are the first {formatCount(entries.length)}.</span>
              </div>
            )}
          </>
        )}
      </Loaded>
      {queryParam("file") && (
        <FilePreview
          source={source}
          param={queryParam("file")}
          files={entries.filter(isReadable)}
        />
      )}
    </div>
  );
}
