// A stored file's path is bytes, which need not be UTF-8.
import { type FileEntry, FileKind } from "../gen/muster/v1/file_pb";

const SLASH = 0x2f;

export const pathText = (path: Uint8Array) =>
  new TextDecoder("utf-8", { ignoreBOM: true }).decode(path);

export const fileName = (path: Uint8Array) => pathText(path.subarray(path.lastIndexOf(SLASH) + 1));

/** Text for the address, from which `pathOfParam` gets every byte back. */
export function pathParam(path: Uint8Array): string {
  const text = pathText(path);
  if (!text.includes("\ufffd")) return text.replaceAll("%", "%25");
  return Array.from(path, (byte) =>
    byte > 0x7f || byte === 0x25 ? `%${byte.toString(16)}` : String.fromCharCode(byte),
  ).join("");
}

export function pathOfParam(param: string): Uint8Array {
  const pieces = param.split(/%([0-9a-f]{2})/);
  return Uint8Array.from(
    pieces.flatMap((piece, index) =>
      index % 2 === 1 ? [parseInt(piece, 16)] : [...new TextEncoder().encode(piece)],
    ),
  );
}

/** The folders on the way to a folder, and last that one itself. */
export function trailTo(folder: Uint8Array): Uint8Array[] {
  const above = [...folder.keys()].filter((at) => folder[at] === SLASH);
  return folder.length === 0 ? [] : [...above.map((end) => folder.subarray(0, end)), folder];
}

/** The kinds that the scheduler serves as pictures. */
export const hasImageName = (path: Uint8Array) =>
  /\.(png|jpe?g|gif|webp|bmp)$/i.test(fileName(path));

export const isFile = (entry: FileEntry) => entry.kind === FileKind.REGULAR;

export const isFolder = (entry: FileEntry) => entry.kind === FileKind.DIRECTORY;

/** It holds a secret of its job, and the user is neither that job's owner nor an admin. */
export const isWithheld = (entry: FileEntry) => entry.holdsSecret && entry.digest === "";

export const isReadable = (entry: FileEntry) => isFile(entry) && !isWithheld(entry);

export const isImage = (entry: FileEntry) => isReadable(entry) && hasImageName(entry.path);
