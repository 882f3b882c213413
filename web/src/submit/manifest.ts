import { create, toBinary } from "@bufbuild/protobuf";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { FileEntrySchema, FileKind, ManifestSchema } from "../gen/muster/v1/file_pb";
import { readBytes, type LocalFile } from "../snapshot/localFiles";

const PIECE_BYTES = 4 * 2 ** 20;
const READERS = 8;

export interface HashedFolder {
  /** Of its manifest. */
  digest: string;
  /** By digest: its files and its manifest. */
  blobs: Map<string, LocalFile>;
}

/** Hears how many more bytes are done. It may throw to stop the work. */
export type Advance = (bytes: number) => void;

function guessMode(start: Uint8Array): number {
  const magic = String.fromCharCode(...start.subarray(0, 4));
  return magic.startsWith("#!") || magic === "\x7fELF" ? 0o755 : 0o644;
}

/** The browser's own SHA-256 takes a file only whole, and a page from plain HTTP lacks it. */
async function hash(file: LocalFile, advance: Advance) {
  const hasher = sha256.create();
  let mode = guessMode(new Uint8Array());
  for (let at = 0; at < file.content.size; at += PIECE_BYTES) {
    const bytes = await readBytes(file, at, at + PIECE_BYTES);
    if (at === 0) mode = guessMode(bytes);
    hasher.update(bytes);
    advance(bytes.length);
  }
  return { digest: bytesToHex(hasher.digest()), mode };
}

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const at = a.findIndex((byte, index) => byte !== b[index]);
  return at < 0 ? a.length - b.length : (a.at(at) ?? 0) - (b.at(at) ?? -1);
}

export async function hashFolder(
  files: readonly LocalFile[],
  advance: Advance,
): Promise<HashedFolder> {
  const blobs = new Map<string, LocalFile>();
  const manifest = create(ManifestSchema, { formatVersion: 1 });
  const waiting = files.values();
  const read = async () => {
    for (const file of waiting) {
      const { digest, mode } = await hash(file, advance);
      blobs.set(digest, file);
      manifest.entries.push(
        create(FileEntrySchema, {
          path: new TextEncoder().encode(file.path),
          kind: FileKind.REGULAR,
          mode: file.mode ?? mode,
          sizeBytes: BigInt(file.content.size),
          digest,
          modifiedNs: BigInt(Math.round(file.modified ?? 0)) * 1_000_000n,
        }),
      );
    }
  };
  await Promise.all(Array.from({ length: READERS }, read));
  manifest.entries.sort((a, b) => compareBytes(a.path, b.path));
  const bytes = toBinary(ManifestSchema, manifest);
  const digest = bytesToHex(sha256(bytes));
  return { digest, blobs: blobs.set(digest, { path: "", content: new Blob([bytes]) }) };
}
