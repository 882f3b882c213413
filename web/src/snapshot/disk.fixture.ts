import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { onTestFinished } from "vitest";
import type { PickedFolder } from "./localFiles";

/** A real folder, for as long as the test runs. */
export class Disk {
  readonly top = mkdtempSync(join(tmpdir(), "muster-web."));

  constructor(files: Record<string, string> = {}) {
    onTestFinished(() => rmSync(this.top, { recursive: true }));
    this.write(files);
  }

  write(files: Record<string, string>) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.top, path)), { recursive: true });
      writeFileSync(join(this.top, path), text);
    }
  }

  /** Without the settings of whoever runs the tests. */
  git(...words: string[]): string {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
    const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...author, ...words], {
      cwd: this.top,
      env,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  /** What a browser sees of it, which is its plain files. */
  pick(folder = ""): PickedFolder {
    const top = join(this.top, folder);
    const files = readdirSync(top, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => ({ path: relative(top, path), content: new Blob([readFileSync(path)]) }));
    return { name: "project", files };
  }
}

/** A folder that is on no disk. The `empty` files follow those with a text. */
export function folderWith(texts: Record<string, string>, ...empty: string[]): PickedFolder {
  const files = [...Object.entries(texts), ...empty.map((path) => [path, ""] as const)];
  return {
    name: "project",
    files: files.map(([path, text]) => ({ path, content: new Blob([text]) })),
  };
}
