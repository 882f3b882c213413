import { createHash, randomBytes } from "node:crypto";
import { fromBinary } from "@bufbuild/protobuf";
import { afterEach, expect, test, vi } from "vitest";
import { ManifestSchema } from "../gen/muster/v1/file_pb";
import type { LocalFile } from "../snapshot/localFiles";
import { hashFolder } from "./manifest";
import { Sha256 } from "./sha256";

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

afterEach(() => {
  vi.unstubAllGlobals();
});

test("SHA-256 agrees with Node's at every length around a block, however it is cut", () => {
  for (let length = 0; length < 200; length++) {
    const bytes = randomBytes(length);
    for (const piece of [1, 7, 64, 65, 200]) {
      const hasher = new Sha256();
      for (let at = 0; at < length; at += piece) hasher.add(bytes.subarray(at, at + piece));
      expect(hasher.finish()).toBe(reference(bytes));
    }
  }
});

test("a manifest is in the order of UTF-8 bytes", async () => {
  const sorted = ["B", "a", "a.b", "a0/b", "ab", "\uff5e", "\u{1f600}"];
  const entries = await entriesOf(sorted.toReversed().map((path) => file(path)));
  expect(entries.map((entry) => entry.path)).toEqual(sorted);
});

test.each([true, false])("scripts and programs may be run (subtle: %s)", async (subtle) => {
  if (!subtle) vi.stubGlobal("crypto", {});
  const texts = ["#!/bin/sh", "\x7fELF...", "plain", ""];
  const files = texts.map((text, index) => file(String(index), text));
  const entries = await entriesOf([...files, { ...file("made"), mode: 0o700 }]);
  expect(entries.map((entry) => entry.mode)).toEqual([0o755, 0o755, 0o644, 0o644, 0o700]);
  expect(entries.map((entry) => entry.digest)).toEqual([...texts, ""].map(reference));
});
