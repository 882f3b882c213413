// Walks a folder that is to travel, and decides on each thing in it, as docs/snapshots.md says.
import { isCredentialFile, isCredentialFolder, isDaemonsFolder, isTokenFile } from "./credentials";
import { GitView } from "./gitView";
import { IgnoreRules } from "./ignoreRules";
import { below, foldersAbove, type LocalFile, type PickedFolder, within } from "./localFiles";
import type { Repository } from "./repository";
import { type Folder, type Tree, treeOf } from "./tree";

const OWN_IGNORE_FILE = ".musterignore";
const NEVER_MISSED = /^(__pycache__|\..*_cache)$/;

export interface Rules {
  /** Without this, only credentials are left out, and git has no say. */
  isCode: boolean;
  /** The name of further files that count as .musterignore does. */
  ignoreFile?: string;
  inputNames?: readonly string[];
  /** By their paths in the picked folder. */
  secretFiles?: ReadonlySet<string>;
}

export type Cause = "ignored" | "credentials" | "tokens" | "secret" | "input" | "outputs";

/** What holds for the things in one folder. */
interface Place {
  git: GitView;
  own: IgnoreRules;
  holdsCredentials: boolean;
}

/** One walk. The paths of what it finds start from its `top`. */
export class Chooser {
  readonly files: LocalFile[] = [];
  readonly leftOut: { path: string; cause: Cause }[] = [];
  readonly repositories = new Set<Repository>();
  private readonly tree: Tree;

  constructor(
    private readonly picked: PickedFolder,
    private readonly top: Folder,
    private readonly rules: Rules,
  ) {
    this.tree = treeOf(picked);
  }

  async walk(): Promise<void> {
    await this.visit(this.top, await this.placeOfTop());
  }

  /** The rules from above count within a repository, unless they leave out the whole folder. */
  private async placeOfTop(): Promise<Place> {
    let [git, own] = [GitView.NONE, IgnoreRules.NONE];
    const { path } = this.top;
    const trail = this.rules.isCode && path !== "" ? ["", ...foldersAbove(path), path] : [];
    for (const [index, at] of trail.slice(0, -1).entries()) {
      const folder = this.tree.folder(at)!;
      const before = git.repository;
      git = await git.enter(folder, this.tree);
      if (git.repository !== before) own = IgnoreRules.NONE;
      own = await own.with(folder.files.get(OWN_IGNORE_FILE), at);
      const next = trail[index + 1]!;
      if (!git.repository || git.ignores(next, true)) git = GitView.NONE;
      if (!git.repository || own.judge(next, true)) own = IgnoreRules.NONE;
    }
    if (this.top.folders.has(".git") || this.top.files.has(".git")) own = IgnoreRules.NONE;
    return { git, own, holdsCredentials: false };
  }

  private async visit(folder: Folder, outer: Place, isWanted = false) {
    if (isDaemonsFolder(folder)) return this.leave(folder.path, "tokens");
    const place = { ...outer };
    if (this.rules.isCode) place.git = await outer.git.enter(folder, this.tree);
    if (isWanted) place.git = place.git.takenBack();
    if (place.git.repository) this.repositories.add(place.git.repository);
    for (const name of [this.rules.ignoreFile ?? "", OWN_IGNORE_FILE]) {
      place.own = await place.own.with(folder.files.get(name), folder.path);
    }

    for (const [name, file] of folder.files) {
      const standing = this.judge(name, file.path, false, place);
      if (standing !== "out") await this.consider(file, standing === "wanted", place);
    }
    for (const [name, inner] of folder.folders) {
      const standing = this.judge(name, inner.path, true, place);
      if (standing === "out") continue;
      const holdsCredentials =
        standing !== "wanted" &&
        (place.holdsCredentials || isCredentialFolder(within(this.picked.name, inner.path)));
      await this.visit(inner, { ...place, holdsCredentials }, standing === "wanted");
    }
  }

  /** What is `wanted` has been taken back by name. */
  private judge(name: string, path: string, isFolder: boolean, place: Place) {
    const { isCode, inputNames = [] } = this.rules;
    const verdict = place.own.judge(path, isFolder);
    const standing = verdict === false ? "wanted" : "in";
    if (!isCode) return standing;
    if (name === ".git") return "out";
    const isAtTop = path === within(this.top.path, name);
    if (isAtTop && inputNames.includes(name)) {
      this.leave(path, "input");
    } else if (verdict ?? place.git.ignores(path, isFolder)) {
      if (isAtTop && !NEVER_MISSED.test(name)) this.leave(isFolder ? `${path}/` : path, "ignored");
    } else if (isAtTop && name === "outputs") {
      this.leave(path, "outputs");
    } else {
      return standing;
    }
    return "out";
  }

  private async consider(file: LocalFile, isWanted: boolean, place: Place) {
    const source = within(this.picked.name, file.path);
    const tracked = place.git.repository?.tracks(file.path);
    if (this.rules.secretFiles?.has(file.path)) return this.leave(file.path, "secret");
    if (await isTokenFile(source, file)) return this.leave(file.path, "tokens");
    if (!tracked && !isWanted && (place.holdsCredentials || isCredentialFile(source))) {
      return this.leave(file.path, "credentials");
    }
    this.files.push({
      path: below(this.top.path, file.path),
      content: file.content,
      mode: tracked === "program" ? 0o755 : undefined,
      // The same data must have the same digest, whenever it was copied.
      modified: this.rules.isCode ? file.modified : undefined,
    });
  }

  private leave(path: string, cause: Cause) {
    this.leftOut.push({ path: below(this.top.path, path), cause });
  }
}
