import { describeError } from "../api/errors";
import { readGitIndex, type TrackedKind } from "./gitIndex";
import { IgnoreRules } from "./ignoreRules";
import { foldersAbove, readBytes, readText, within } from "./localFiles";
import type { Folder, Tree } from "./tree";

/** What git would say of a work tree. Paths start from the top of what was picked. */
export class Repository {
  /** Why it is not known what git tracks, if it is not. */
  problem: string | undefined;
  /** Those of `info/exclude`. */
  excludes = IgnoreRules.NONE;
  readonly links: string[] = [];
  private readonly tracked = new Map<string, TrackedKind>();

  /** A folder counts if something in it is tracked. */
  tracks(path: string): TrackedKind | undefined {
    // On macOS git composes the accents that the disk may keep apart.
    return this.tracked.get(path.normalize());
  }

  /** Undefined unless the folder is the top of a work tree. */
  static async at(folder: Folder, tree: Tree): Promise<Repository | undefined> {
    const pointer = folder.files.get(".git");
    let home = folder.folders.get(".git");
    if (pointer) {
      const target = /^gitdir: (.*)/.exec(await readText(pointer))?.[1];
      if (target === undefined) return undefined;
      home = follow(tree, folder, target);
    } else if (!home?.files.has("HEAD")) {
      return undefined;
    }
    const repository = new Repository();
    if (home) await repository.read(folder.path, home, tree);
    else repository.problem = `${within(folder.path, ".git")} leads out of the chosen folder`;
    return repository;
  }

  private async read(top: string, home: Folder, tree: Tree) {
    // A linked work tree has its own index, and shares the rest.
    const commonDir = home.files.get("commondir");
    const common = commonDir ? follow(tree, home, await readText(commonDir)) : home;
    this.excludes = await this.excludes.with(
      common?.folders.get("info")?.files.get("exclude"),
      top,
    );
    const [index, config] = [home.files.get("index"), common?.files.get("config")];
    if (!index) return;
    const isSha256 = config && /^\s*objectformat\s*=\s*sha256/im.test(await readText(config));
    const bytes = await readBytes(index);
    try {
      for (const [path, kind] of readGitIndex(bytes, isSha256 ? 32 : 20)) {
        this.add(within(top, path), kind);
      }
    } catch (error) {
      this.problem = `${index.path} cannot be read, since ${describeError(error)}`;
    }
  }

  private add(path: string, kind: TrackedKind) {
    const composed = path.normalize();
    this.tracked.set(composed, kind);
    for (const above of foldersAbove(composed)) this.tracked.set(above, "folder");
    if (kind === "link") this.links.push(path);
  }
}

/** A browser does not know where the picked folder is, so an absolute path leads nowhere. */
function follow(tree: Tree, from: Folder, target: string): Folder | undefined {
  if (target.startsWith("/")) return undefined;
  const names: string[] = [];
  for (const name of `${from.path}/${target.trimEnd()}`.split("/")) {
    if (name === ".." && names.pop() === undefined) return undefined;
    if (!["", ".", ".."].includes(name)) names.push(name);
  }
  return tree.folder(names.join("/"));
}
