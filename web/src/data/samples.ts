import { isFolder, isImage } from "../files/filePaths";
import type { FileSource } from "../files/source";
import type { FileEntry } from "../gen/muster/v1/file_pb";

const IMAGES_PER_FOLDER = 6;
const MAX_FOLDERS = 12;
/** Bounds the search in a data set with many folders and no pictures. */
const MAX_LISTINGS = 24;
const PAGE_SIZE = 40;

export interface Sample {
  folder: Uint8Array;
  images: FileEntry[];
}

/**
 * A few images from each of the first folders that have some. It goes down before it goes on, so
 * that of `train/CLASS` and `val/CLASS` it finds the classes of one.
 */
export async function findSamples(
  source: Pick<FileSource, "list">,
  signal: AbortSignal,
): Promise<Sample[]> {
  const samples: Sample[] = [];
  const waiting: Uint8Array[] = [new Uint8Array()];
  for (let listings = 0; listings < MAX_LISTINGS && samples.length < MAX_FOLDERS; listings++) {
    const folder = waiting.shift();
    if (!folder) break;
    const { entries } = await source.list({ folder, pageSize: PAGE_SIZE }, signal);
    const images = entries.filter(isImage).slice(0, IMAGES_PER_FOLDER);
    // The browser below the samples shows those at the top.
    if (images.length > 0 && folder.length > 0) samples.push({ folder, images });
    else waiting.unshift(...entries.filter(isFolder).map((entry) => entry.path));
  }
  return samples;
}
