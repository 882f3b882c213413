import ignore from "ignore";
import { depthOf, folderOf, foldersAbove, nameOf, readBytes, type LocalFile } from "./localFiles";

/** A later one wins within a folder. */
const IGNORE_FILES = [".gitignore", ".musterignore"];
const GIT_EXCLUDE = ".git/info/exclude";

/** Takes a folder's path with a slash at its end. */
export type Ignores = (path: string) => boolean;

/** Rewrites a line of the ignore file in `folder` as if it stood in that of the top. */
function fromTop(line: string, folder: string): string {
  const negation = line.startsWith("!") ? "!" : "";
  const pattern = line.slice(negation.length);
  if (line.startsWith("#") || /^\/?\s*$/.test(pattern)) return "";
  if (folder === "") return line;
  const anchored = pattern.trimEnd().slice(0, -1).includes("/");
  const literal = folder.replace(/[\\*?[]/g, (special) => `[${special.replace("\\", "\\\\")}]`);
  return `${negation}/${literal}/${anchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`;
}

async function readLines(file: LocalFile): Promise<string[]> {
  const bytes = await readBytes(file);
  const text = new TextDecoder().decode(bytes);
  // Taking these for empty would send what they are meant to keep back.
  if (bytes[0] === 0xff || bytes[0] === 0xfe || (text.includes("\r") && !text.includes("\n"))) {
    throw new Error(`Git cannot read ${file.path} either. Save it as UTF-8, with LF line ends.`);
  }
  return text.split(/\r?\n/);
}

/** The rules of the ignore files that bear on `folder`, for paths that start from the top. */
export async function readIgnoreRules(
  files: readonly LocalFile[],
  folder: string,
): Promise<Ignores> {
  const fresh = () => ignore({ ignorecase: false, allowRelativePaths: true });
  let rules = fresh();
  const add = async (file: LocalFile, at: string) => {
    rules.add((await readLines(file)).map((line) => fromTop(line, at)));
  };
  const ignoreFiles = files
    .filter((file) => IGNORE_FILES.includes(nameOf(file.path)))
    .sort((a, b) => depthOf(a.path) - depthOf(b.path) || (a.path < b.path ? -1 : 1));

  const exclude = files.find((file) => file.path === GIT_EXCLUDE);
  if (exclude) await add(exclude, "");
  const leading = folder === "" ? [] : [...foldersAbove(folder), folder];
  for (const at of ["", ...leading]) {
    // A folder that its repository ignores whole is no part of that repository.
    if (at !== "" && rules.ignores(`${at}/`)) rules = fresh();
    for (const file of ignoreFiles) if (folderOf(file.path) === at) await add(file, at);
  }
  for (const file of ignoreFiles) {
    const at = folderOf(file.path);
    const isBelow = folder === "" ? at !== "" : at.startsWith(`${folder}/`);
    if (isBelow && !rules.ignores(`${at}/`)) await add(file, at);
  }
  return (path) => rules.ignores(path);
}
