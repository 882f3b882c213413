// Reads the file `.git/index`, as gitformat-index(5) describes it.

export type TrackedKind = "file" | "program" | "link" | "folder";

const HEADER_BYTES = 12;
const MODE_AT = 24;
const STAT_BYTES = 40;
const EXTENDED_FLAG = 0x4000;
/** Version 4 repeats each path's start for free, so a small file could stand for gigabytes. */
const MAX_PATH_BYTES = 8192;

const damaged = () => new Error("it is damaged");

class Cursor {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  take(count: number): Uint8Array {
    if (count > this.bytes.length - this.at) throw damaged();
    return this.bytes.subarray(this.at, (this.at += count));
  }

  number(size: number): number {
    return this.take(size).reduce((sum, byte) => sum * 256 + byte, 0);
  }

  signature(): string {
    return String.fromCharCode(...this.take(4));
  }

  /** As the offsets in a pack are written. */
  varint(): number {
    for (let value = 0; ; value = (value + 1) * 128) {
      const byte = this.number(1);
      value += byte & 0x7f;
      if (byte < 0x80) return value;
    }
  }

  untilNul(): Uint8Array {
    const end = this.bytes.indexOf(0, this.at);
    if (end < 0) throw damaged();
    return this.take(end + 1 - this.at).subarray(0, -1);
  }
}

function kindOf(mode: number): TrackedKind {
  const type = mode >> 12;
  if (type === 0b1000) return mode & 0o100 ? "program" : "file";
  // The others are a submodule, and a folder outside of a sparse checkout.
  return type === 0b1010 ? "link" : "folder";
}

function checkExtensions(cursor: Cursor, hashBytes: number) {
  while (cursor.bytes.length - cursor.at !== hashBytes) {
    const name = cursor.signature();
    cursor.take(cursor.number(4));
    if (name === "link")
      throw new Error("it is split (git update-index --no-split-index joins it)");
    // Only those with a capital may be passed over. A sparse index has all that is on the disk.
    if (!/^[A-Z]/.test(name) && name !== "sdir") throw new Error("it has an unknown extension");
  }
}

/** What git tracks, by path. Throws a clause that says why it cannot tell. */
export function readGitIndex(bytes: Uint8Array, hashBytes: number): Map<string, TrackedKind> {
  const cursor = new Cursor(bytes);
  if (bytes.length < HEADER_BYTES || cursor.signature() !== "DIRC") throw damaged();
  const version = cursor.number(4);
  if (version < 2 || version > 4) throw new Error(`it has the unknown version ${version}`);

  const tracked = new Map<string, TrackedKind>();
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const path = new Uint8Array(MAX_PATH_BYTES);
  let length = 0;
  for (let left = cursor.number(4); left > 0; left--) {
    const start = cursor.at;
    cursor.take(MODE_AT);
    const mode = cursor.number(4);
    cursor.take(start + STAT_BYTES + hashBytes - cursor.at);
    if (cursor.number(2) & EXTENDED_FLAG) cursor.take(2);
    const shared = version === 4 ? length - cursor.varint() : 0;
    const rest = cursor.untilNul();
    length = shared + rest.length;
    if (shared < 0 || length > MAX_PATH_BYTES) throw damaged();
    path.set(rest, shared);
    if (version < 4) cursor.take((8 - ((cursor.at - start) % 8)) % 8);
    tracked.set(decoder.decode(path.subarray(0, length)), kindOf(mode));
  }
  checkExtensions(cursor, hashBytes);
  return tracked;
}
