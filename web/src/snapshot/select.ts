import { formatBytes, formatCount, plural } from "../ui/format";
import { type Cause, Chooser, type Rules } from "./chooser";
import { isTokenFile } from "./credentials";
import {
  below,
  type LocalFile,
  nameOf,
  type PickedFolder,
  sizeOf,
  topName,
  within,
} from "./localFiles";
import { treeOf } from "./tree";

const MAX_BYTES = 2 ** 30;
const MAX_FILES = 100_000;
const NAMED = 8;

export interface Selection {
  files: LocalFile[];
  /** What was left out that the user might miss. */
  notes: string[];
}

const NOTES: Record<Cause, (paths: string) => string> = {
  ignored: (paths) => `Left out by .gitignore or .musterignore: ${paths}`,
  credentials: (paths) =>
    `Left out, since such files hold credentials: ${paths}. Give the job their variables with ` +
    "“Add a secret file”, or send one all the same with a line !NAME in .musterignore.",
  tokens: (paths) => `Left out, since a cluster's tokens or a backup never travel: ${paths}`,
  secret: (paths) => `Left out, since the job gets their variables as secrets: ${paths}`,
  input: (paths) => `Left out, since an input takes their place: ${paths}`,
  outputs: () => "Left out: outputs, which starts empty for the results.",
};

function listSome(names: Iterable<string>): string {
  const all = [...names].sort();
  const rest = all.length > NAMED ? ` and ${formatCount(all.length - NAMED)} more` : "";
  return all.slice(0, NAMED).join(", ") + rest;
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

function notesOf({ leftOut, repositories }: Chooser, picked: PickedFolder, top: string): string[] {
  const notes = [...Map.groupBy(leftOut, ({ cause }) => cause)].map(([cause, items]) =>
    NOTES[cause](listSome(items.map(({ path }) => path))),
  );
  for (const { problem } of repositories) {
    if (!problem) continue;
    notes.push(
      `The page cannot tell what git tracks: ${problem}. So a tracked file is left out if an ` +
        "ignore rule names it. muster submit sends it.",
    );
  }
  const unseen = [...repositories]
    .flatMap(({ links }) => links)
    .filter((path) => path.startsWith(within(top, "")))
    .filter((path) => !treeOf(picked).file(path) && !treeOf(picked).folder(path))
    .map((path) => below(top, path));
  if (unseen.length > 0) {
    notes.push(
      `Left out, since a browser cannot see links: ${listSome(unseen)}. muster submit sends them.`,
    );
  }
  return notes;
}

async function select(picked: PickedFolder, path: string, rules: Rules): Promise<Selection> {
  const top = treeOf(picked).folder(path);
  if (!top) throw new Error(`The job file names ${path}, which the chosen folder lacks.`);
  const chooser = new Chooser(picked, top, rules);
  await chooser.walk();
  if (chooser.leftOut.some((each) => each.path === "")) {
    throw new Error(
      "This folder is a backup or a daemon's state, which holds a cluster's tokens. " +
        "Choose the folder of your own files.",
    );
  }
  return { files: chooser.files, notes: notesOf(chooser, picked, path) };
}

/**
 * What the CLI would send of the folder at `path`. It reads only git's files and the ignore files,
 * so a folder that is too large is refused quickly.
 */
export async function selectCode(
  picked: PickedFolder,
  path: string,
  rules: Omit<Rules, "isCode"> = {},
): Promise<Selection> {
  const selection = await select(picked, path, { ...rules, isCode: true });
  checkSize(selection.files);
  return selection;
}

/** All of the folder at `path` but its credentials, or the one file there. */
export async function selectInput(
  picked: PickedFolder,
  path: string,
  secretFiles?: Rules["secretFiles"],
): Promise<Selection> {
  const file = treeOf(picked).file(path);
  if (!file) return select(picked, path, { isCode: false, secretFiles });
  if (await isTokenFile(within(picked.name, path), file)) {
    throw new Error(`${path} holds a cluster's token. Give a job one as the secret MUSTER_TOKEN.`);
  }
  return { files: [{ path: nameOf(path), content: file.content }], notes: [] };
}
