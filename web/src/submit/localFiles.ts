/** A file on the user's machine. Its path starts from the folder that it was picked with. */
export interface LocalFile {
  path: string;
  content: Blob;
  /** Unset, it is guessed from the content, since a browser sees no modes. */
  mode?: number;
}

export interface PickedFolder {
  name: string;
  files: LocalFile[];
}

export function pickedFolder(files: readonly File[]): PickedFolder {
  const name = files[0]?.webkitRelativePath.split("/")[0] ?? "";
  return {
    name,
    files: files.map((file) => ({
      path: file.webkitRelativePath.slice(name.length + 1),
      content: file,
    })),
  };
}

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const depthOf = (path: string) => path.split("/").length;

/** The folders that lead to a path, from the top down: `a` and `a/b` for `a/b/c`. */
export function foldersAbove(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

/** The files in `folder`, with paths that start from it. The empty one is the top. */
export function filesIn(files: readonly LocalFile[], folder: string): LocalFile[] {
  const prefix = folder && `${folder}/`;
  return files
    .filter((file) => file.path.startsWith(prefix))
    .map((file) => ({ ...file, path: file.path.slice(prefix.length) }));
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
