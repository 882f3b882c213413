/** A file on the user's machine. Its path starts from the folder that it was picked with. */
export interface LocalFile {
  path: string;
  content: Blob;
  /** Unset, it is guessed from the content, since a browser sees no modes. */
  mode?: number;
  /** When it was written, in milliseconds since 1970. */
  modified?: number;
}

export interface PickedFolder {
  name: string;
  files: LocalFile[];
}

export const pickedFile = (file: File, path = file.name): LocalFile => ({
  path,
  content: file,
  modified: file.lastModified,
});

export function pickedFolder(files: readonly File[]): PickedFolder {
  const name = files[0]?.webkitRelativePath.split("/")[0] ?? "";
  return {
    name,
    files: files.map((file) => pickedFile(file, file.webkitRelativePath.slice(name.length + 1))),
  };
}

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const topName = (path: string) => path.split("/", 1)[0] ?? "";

export const within = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

/** The rest of a path that lies in `folder`. */
export const below = (folder: string, path: string) => path.slice(folder ? folder.length + 1 : 0);

export const depthOf = (path: string) => path.split("/").length;

/** The folders that lead to a path, from the top down: `a` and `a/b` for `a/b/c`. */
export function foldersAbove(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

export const sizeOf = (files: readonly { content: Blob }[]) =>
  files.reduce((sum, file) => sum + file.content.size, 0);

export async function readBytes(file: LocalFile, start?: number, end?: number) {
  try {
    return new Uint8Array(await file.content.slice(start, end).arrayBuffer());
  } catch (cause) {
    // A browser reads a file only as it was when it was picked.
    throw new Error(
      `${file.path} has changed or cannot be read. Choose it, or its folder, again.`,
      {
        cause,
      },
    );
  }
}

export const readText = async (file: LocalFile) => new TextDecoder().decode(await readBytes(file));

/** Those of `files` that have the name and the bytes of one that was picked alone. */
export async function copiesOf(file: LocalFile, files: readonly LocalFile[]): Promise<LocalFile[]> {
  const copies: LocalFile[] = [];
  for (const other of files) {
    if (nameOf(other.path) !== nameOf(file.path) || other.content.size !== file.content.size)
      continue;
    const [mine, theirs] = [await readBytes(file), await readBytes(other)];
    if (mine.every((byte, at) => byte === theirs[at])) copies.push(other);
  }
  return copies;
}
