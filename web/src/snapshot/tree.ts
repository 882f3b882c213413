import { folderOf, type LocalFile, nameOf, type PickedFolder } from "./localFiles";

export interface Folder {
  /** From the top of what was picked, which has the empty one. */
  path: string;
  files: Map<string, LocalFile>;
  folders: Map<string, Folder>;
}

/** A picked folder's files, arranged as they are on the disk. */
export class Tree {
  readonly top: Folder = { path: "", files: new Map(), folders: new Map() };
  private readonly byPath = new Map([["", this.top]]);

  constructor(files: readonly LocalFile[]) {
    for (const file of files) this.made(folderOf(file.path)).files.set(nameOf(file.path), file);
  }

  folder(path: string): Folder | undefined {
    return this.byPath.get(path);
  }

  file(path: string): LocalFile | undefined {
    return this.folder(folderOf(path))?.files.get(nameOf(path));
  }

  private made(path: string): Folder {
    let folder = this.byPath.get(path);
    if (!folder) {
      folder = { path, files: new Map(), folders: new Map() };
      this.made(folderOf(path)).folders.set(nameOf(path), folder);
      this.byPath.set(path, folder);
    }
    return folder;
  }
}

const trees = new WeakMap<PickedFolder, Tree>();

export function treeOf(picked: PickedFolder): Tree {
  const tree = trees.get(picked) ?? new Tree(picked.files);
  trees.set(picked, tree);
  return tree;
}
