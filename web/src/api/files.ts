// Addresses of stored files, for pictures and downloads. A component that asks for one renders
// again when the ticket in it is renewed.
import { session } from "./session";

/** Paths need not be UTF-8, so they are encoded a byte at a time. */
function encodePath(path: Uint8Array | string): string {
  const bytes = typeof path === "string" ? new TextEncoder().encode(path) : path;
  return Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte);
    return /[\w./-]/.test(character) ? character : `%${byte.toString(16).padStart(2, "0")}`;
  }).join("");
}

function fileUrl(source: string, path: Uint8Array | string, download: boolean): string {
  const now = session.value;
  const ticket = encodeURIComponent(now.state === "signed-in" ? now.filesTicket : "");
  return `/files/${source}&path=${encodePath(path)}&ticket=${ticket}${download ? "&download=1" : ""}`;
}

/** An `attempt` of 0 is the last. */
export function outputFileUrl(
  job: bigint,
  path: Uint8Array | string,
  { attempt = 0, download = false } = {},
): string {
  return fileUrl(`outputs?job=${job}${attempt ? `&attempt=${attempt}` : ""}`, path, download);
}

export function datasetFileUrl(
  name: string,
  version: number,
  path: Uint8Array | string,
  { download = false } = {},
): string {
  return fileUrl(`data?name=${encodeURIComponent(name)}&version=${version}`, path, download);
}
