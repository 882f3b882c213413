import { createHash, randomBytes } from "node:crypto";
import { fromBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ManifestSchema } from "../gen/muster/v1/file_pb";
import type { LocalFile } from "../snapshot/localFiles";
import { hashFolder } from "./manifest";

const reference = (bytes: Uint8Array | string) => createHash("sha256").update(bytes).digest("hex");
const file = (path: string, text = ""): LocalFile => ({ path, content: new Blob([text]) });

async function entriesOf(files: LocalFile[]) {
  const { digest, blobs } = await hashFolder(files, () => {});
  const bytes = new Uint8Array(await blobs.get(digest)!.content.arrayBuffer());
  expect(reference(bytes)).toBe(digest);
  return fromBinary(ManifestSchema, bytes).entries.map((entry) => ({
    ...entry,
    path: new TextDecoder().decode(entry.path),
  }));
}

test("a file that is read in several pieces has the digest of the whole", async () => {
  const bytes = randomBytes(4 * 2 ** 20 + 65);
  const [entry] = await entriesOf([{ path: "large", content: new Blob([bytes]) }]);
  expect(entry?.digest).toBe(reference(bytes));
});

test("a manifest is in the order of UTF-8 bytes", async () => {
  const sorted = ["B", "a", "a.b", "a0/b", "ab", "\uff5e", "\u{1f600}"];
  const entries = await entriesOf(sorted.toReversed().map((path) => file(path)));
  expect(entries.map((entry) => entry.path)).toEqual(sorted);
});

test("scripts and programs may be run", async () => {
  const texts = ["#!/bin/sh", "\x7fELF...", "plain", ""];
  const files = texts.map((text, index) => file(String(index), text));
  const entries = await entriesOf([...files, { ...file("made"), mode: 0o700 }]);
  expect(entries.map((entry) => entry.mode)).toEqual([0o755, 0o755, 0o644, 0o644, 0o700]);
  expect(entries.map((entry) => entry.digest)).toEqual([...texts, ""].map(reference));
});
