// Tells the files that hold credentials from those that may travel. Paths begin with the name of
// the picked folder, since that may be part of what is listed.
import listText from "../../../python/muster/_files/credential_files.txt?raw";
import { type LocalFile, nameOf, readText } from "./localFiles";
import type { Folder } from "./tree";

const MAX_TOKEN_FILE_BYTES = 64 * 1024;

function endingsOf(lines: string[]): RegExp {
  const patterns = lines.map((line) => line.replace(/[^\w*/]/g, "\\$&").replace("*", "[^/]*"));
  return new RegExp(`(^|/)(${patterns.join("|")})$`, "i");
}

const LINES = listText.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
const FILES = endingsOf(LINES.filter((line) => !/^!|\/$/.test(line)));
const FOLDERS = endingsOf(LINES.filter((line) => line.endsWith("/")));
const EXCEPTIONS = endingsOf(LINES.flatMap((line) => (line.startsWith("!") ? line.slice(1) : [])));

export const isCredentialFile = (path: string) => FILES.test(path) && !EXCEPTIONS.test(path);

export const isCredentialFolder = (path: string) => FOLDERS.test(`${path}/`);

export async function isTokenFile(path: string, file: LocalFile): Promise<boolean> {
  if (["admin.token", "agent.token"].includes(nameOf(path))) return true;
  if (!/(^|\/)(client|clusters\/[^/]*)\.json$/.test(path)) return false;
  const text = file.content.size > MAX_TOKEN_FILE_BYTES ? "" : await readText(file);
  return text.includes('"address"') && text.includes('"token"');
}

function holdsState({ files }: Folder): boolean {
  return (
    files.has("muster.db") ||
    files.has("backup-access") ||
    (files.has("agent-id") && files.has("cluster-id"))
  );
}

/** A daemon's state or a backup. The CLI knows Muster's own by their place, a browser by their shape. */
export function isDaemonsFolder(folder: Folder): boolean {
  const isClusters = ["local", "team"].includes(nameOf(folder.path));
  return holdsState(folder) || (isClusters && [...folder.folders.values()].some(holdsState));
}
