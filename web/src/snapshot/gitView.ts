import { IgnoreRules } from "./ignoreRules";
import { Repository } from "./repository";
import type { Folder, Tree } from "./tree";

/** What git says of the things in one folder. */
export class GitView {
  static readonly NONE = new GitView(IgnoreRules.NONE, undefined, false);

  private constructor(
    private readonly rules: IgnoreRules,
    /** Without one, the .gitignore files count alone. */
    readonly repository: Repository | undefined,
    /** A rule names the folder or one above it, so only what is tracked is seen. */
    private readonly excluded: boolean,
  ) {}

  ignores(path: string, isFolder: boolean): boolean {
    return !this.repository?.tracks(path) && this.excludes(path, isFolder);
  }

  /** The view within a folder that a .musterignore has taken back. */
  takenBack(): GitView {
    return new GitView(this.rules, this.repository, false);
  }

  /** The view from one of its folders, which may be one that it ignores. */
  async enter(folder: Folder, tree: Tree): Promise<GitView> {
    const { path, files } = folder;
    const own = await Repository.at(folder, tree);
    const rules = await (own?.excludes ?? this.rules).with(files.get(".gitignore"), path);
    if (own || this.ignores(path, true)) return new GitView(rules, own, false);
    return new GitView(rules, this.repository, this.excludes(path, true));
  }

  private excludes(path: string, isFolder: boolean): boolean {
    return this.excluded || (this.rules.judge(path, isFolder) ?? false);
  }
}
