import { api } from "../api/clients";
import { datasetFileUrl, outputFileUrl } from "../api/files";
import type { FileEntry } from "../gen/muster/v1/file_pb";

export interface FilePage {
  entries: FileEntry[];
  nextPageToken: string;
}

/** A stored folder that never changes. */
export interface FileSource {
  /** The same for the same folder. */
  key: string;
  list(
    request: { folder: Uint8Array; pageSize: number; pageToken?: string },
    signal: AbortSignal,
  ): Promise<FilePage>;
  url(path: Uint8Array, download?: boolean): string;
}

/** An `attempt` of 0 is the last. A running job's `version` tells its saves apart. */
export function outputFiles(id: bigint, attempt = 0, version = ""): FileSource {
  return {
    key: `outputs ${id} ${attempt} ${version}`,
    list: (request, signal) => api.jobs.listOutputs({ id, attempt, ...request }, { signal }),
    url: (path, download) => outputFileUrl(id, path, { attempt, download }),
  };
}

export function datasetFiles(name: string, version: number): FileSource {
  return {
    key: `data ${name} ${version}`,
    list: (request, signal) => api.data.listDatasetFiles({ name, version, ...request }, { signal }),
    url: (path, download) => datasetFileUrl(name, version, path, { download }),
  };
}
