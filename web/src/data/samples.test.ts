import { create } from "@bufbuild/protobuf";
import { expect, test, vi } from "vitest";
import { pathText } from "../files/filePaths";
import { FileEntrySchema, FileKind } from "../gen/muster/v1/file_pb";
import { findSamples } from "./samples";

/** By folder, the paths in it. Those without a dot are folders. */
function sourceOf(folders: Record<string, string[]>) {
  const entryOf = (path: string) =>
    create(FileEntrySchema, {
      path: new TextEncoder().encode(path),
      kind: path.includes(".") ? FileKind.REGULAR : FileKind.DIRECTORY,
    });
  const list = ({ folder }: { folder: Uint8Array }) =>
    Promise.resolve({ entries: (folders[pathText(folder)] ?? []).map(entryOf), nextPageToken: "" });
  return { list: vi.fn(list) };
}

const { signal } = new AbortController();

test("class folders are found below a split", async () => {
  const source = sourceOf({
    "": ["cover.png", "train", "val"],
    train: ["train/cat", "train/dog"],
    "train/cat": ["train/cat/1.JPG", "train/cat/notes.txt"],
    "train/dog": Array.from({ length: 9 }, (_, index) => `train/dog/${index}.png`),
  });
  const samples = await findSamples(source, signal);
  expect(samples.map(({ folder, images }) => [pathText(folder), images.length])).toEqual([
    ["train/cat", 1],
    ["train/dog", 6],
  ]);
});

test("the search gives up among many folders without pictures", async () => {
  const source = sourceOf({ "": Array.from({ length: 40 }, (_, index) => `shard${index}`) });
  expect(await findSamples(source, signal)).toEqual([]);
  expect(source.list.mock.calls.length).toBeLessThan(30);
});
