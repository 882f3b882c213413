import { formatBytes, formatCount, plural } from "../ui/format";
import { readIgnoreRules } from "./ignoreRules";
import { filesIn, folderOf, foldersAbove, type LocalFile, nameOf, sizeOf } from "./localFiles";

const MAX_BYTES = 2 ** 30;
const MAX_FILES = 100_000;
const NAMED = 8;
const NEVER_MISSED = /^(__pycache__|\..*_cache)\/$/;

export interface Snapshot {
  files: LocalFile[];
  /** What was left out that the user might miss. */
  notes: string[];
}

export const topName = (path: string) => path.split("/", 1)[0] ?? "";

function listSome(names: Iterable<string>): string {
  const all = [...names].sort();
  const rest = all.length > NAMED ? ` and ${formatCount(all.length - NAMED)} more` : "";
  return all.slice(0, NAMED).join(", ") + rest;
}

/** Muster's settings, state and backups. A browser can tell them only by what they hold. */
function pathsWithTokens(files: readonly LocalFile[]): Set<string> {
  const found = new Set<string>();
  for (const { path } of files) {
    const home = /^(.*\/|)local\/scheduler\/admin\.token$/.exec(path)?.[1];
    if (home !== undefined) found.add(`${home}local`).add(`${home}client.json`);
    else if (nameOf(path) === "admin.token") found.add(folderOf(path));
    else if (/(^|\/)muster\/client\.json$/.test(path)) found.add(path);
  }
  return found;
}

function checkSize(files: readonly LocalFile[]) {
  const load = (some: readonly LocalFile[]) =>
    Math.max(sizeOf(some) / MAX_BYTES, some.length / MAX_FILES);
  if (load(files) <= 1) return;
  const largest = [...Map.groupBy(files, (file) => topName(file.path))]
    .map(([name, part]) => ({ name, part, load: load(part) }))
    .sort((a, b) => b.load - a.load)
    .slice(0, 5)
    .map(
      ({ name, part }) => `${name} (${formatBytes(sizeOf(part))}, ${plural(part.length, "file")})`,
    );
  throw new Error(
    `This folder is too large to send as code: the limit is ${formatBytes(MAX_BYTES)} and ` +
      `${formatCount(MAX_FILES)} files. Its largest parts are ${largest.join(", ")}. ` +
      "Name those in .musterignore and choose the folder again, or add them as inputs.",
  );
}

/**
 * What the CLI would send of `folder`, which is among `picked`. It reads only the ignore files, so
 * a folder that is too large is refused quickly.
 */
export async function selectCode(
  picked: readonly LocalFile[],
  folder: string,
  inputNames: readonly string[],
): Promise<Snapshot> {
  const ignores = await readIgnoreRules(picked, folder);
  const candidates = filesIn(picked, folder);
  if (folder !== "" && candidates.length === 0) {
    throw new Error(`The job file's code is in ${folder}, which the chosen folder lacks.`);
  }
  const withTokens = pathsWithTokens(candidates);
  if (withTokens.has("")) {
    throw new Error("This folder holds a cluster's tokens. Choose the folder of your code.");
  }

  const ignored = new Set<string>();
  const notes = new Set<string>();
  function isSent({ path }: LocalFile): boolean {
    const top = topName(path);
    const trail = [...foldersAbove(path), path];
    if (trail.some((each) => nameOf(each) === ".git")) return false;
    // From the top down, so that the answer for a folder is worked out once.
    const hidden = trail
      .map((each) => (each === path ? path : `${each}/`))
      .find((each) => ignores(folder ? `${folder}/${each}` : each));
    if (hidden !== undefined) {
      if ([top, `${top}/`].includes(hidden) && !NEVER_MISSED.test(hidden)) ignored.add(hidden);
      return false;
    }
    const secret = trail.find((each) => withTokens.has(each));
    if (secret) notes.add(`Left out, since it holds a cluster's tokens: ${secret}`);
    else if (inputNames.includes(top)) notes.add(`The input ${top} takes the place of ./${top}.`);
    else if (top === "outputs") notes.add("Left out: outputs, which starts empty for the results.");
    else return true;
    return false;
  }

  const files = candidates.filter(isSent);
  checkSize(files);
  if (ignored.size > 0) notes.add(`Left out by .gitignore or .musterignore: ${listSome(ignored)}`);
  return { files, notes: [...notes] };
}
