import { isCredentialFile, isCredentialFolder, isTokenFile } from "../snapshot/credentials";
import {
  copiesOf,
  depthOf,
  foldersAbove,
  type LocalFile,
  nameOf,
  type PickedFolder,
  readBytes,
  within,
} from "../snapshot/localFiles";
import { treeOf } from "../snapshot/tree";

const MAX_JOB_FILE_BYTES = 2 ** 20;
/** The limits of TranslateJobFileRequest, with room to spare. */
const MAX_ENTRIES = 1900;
const MAX_BYTES = 2 * 2 ** 20;
const MAX_OFFERED = 200;
const MAY_NAME_FILES = /\.(ya?ml|json)$/i;
const NO_JOB_FILES = /(^|\/)(\.[^/]*|node_modules|site-packages)\//;

/** The files of a folder that might be job files, nearest first. */
export function likelyJobFiles(files: readonly LocalFile[]): string[] {
  return files
    .map((file) => file.path)
    .filter((path) => /\.(ya?ml|json|sbatch|slurm|sh)$/i.test(path) && !NO_JOB_FILES.test(path))
    .sort((a, b) => depthOf(a) - depthOf(b) || a.localeCompare(b))
    .slice(0, MAX_OFFERED);
}

/**
 * The job file as the chosen folder has it, so that its paths start from the right place. A browser
 * does not say where one that was picked `alone` lies, so it is known by its bytes and its time.
 */
export async function locate(
  file: LocalFile,
  alone: boolean,
  picked: PickedFolder,
): Promise<LocalFile | undefined> {
  if (!alone) {
    const found = treeOf(picked).file(file.path);
    if (!found) throw new Error(`${picked.name}/ has no ${file.path}. Choose another job file.`);
    return found;
  }
  if (file.content.size > MAX_JOB_FILE_BYTES) return undefined;
  const copies = (await copiesOf(file, picked.files)).filter(
    (copy) => copy.modified === file.modified,
  );
  if (copies.length <= 1) return copies[0];
  throw new Error(
    `${copies[0]!.path} and ${copies[1]!.path} are alike, and a browser cannot tell which you ` +
      "picked. Choose it under “One in the folder”.",
  );
}

async function isSecret(file: LocalFile, picked: PickedFolder): Promise<boolean> {
  const path = within(picked.name, file.path);
  return (
    isCredentialFile(path) || foldersAbove(path).some(isCredentialFolder) || isTokenFile(path, file)
  );
}

/**
 * What the scheduler needs to translate a job file: the file, and those picked files and
 * folders whose names occur in it, in the options, or in a YAML or JSON file so found.
 */
export async function filesForTranslation(
  jobFile: LocalFile,
  picked: PickedFolder,
  options: readonly string[],
) {
  if (jobFile.content.size > MAX_JOB_FILE_BYTES) {
    throw new Error(`${jobFile.path} is larger than 1 MiB, which no job file is.`);
  }
  const content = await readBytes(jobFile);
  const files = [{ path: jobFile.path, content }];
  let mentions = [new TextDecoder().decode(content), ...options].join("\n");
  let room = MAX_BYTES - content.length;
  const nearestFirst = (a: string, b: string) => depthOf(a) - depthOf(b);
  const left = new Set(
    picked.files
      .filter((file) => file.path !== jobFile.path && !/(^|\/)\.git\//.test(file.path))
      .sort((a, b) => nearestFirst(a.path, b.path)),
  );
  const allFolders = new Set([...left].flatMap((file) => foldersAbove(file.path)));

  for (let searched = ""; searched !== mentions;) {
    searched = mentions;
    for (const file of left) {
      if (files.length >= MAX_ENTRIES / 2) break;
      if (!searched.includes(nameOf(file.path))) continue;
      left.delete(file);
      // Of data, programs and credentials, the translation only asks whether they are there.
      const isRead =
        /\.(ya?ml|json|txt)$/i.test(file.path) &&
        file.content.size <= room &&
        !(await isSecret(file, picked));
      const bytes = isRead ? await readBytes(file) : new Uint8Array();
      room -= bytes.length;
      files.push({ path: file.path, content: bytes });
      if (MAY_NAME_FILES.test(file.path) && bytes.length < 2 ** 16) {
        mentions += new TextDecoder().decode(bytes);
      }
    }
  }
  const folders = [...allFolders]
    .filter((folder) => mentions.includes(nameOf(folder)))
    .sort(nearestFirst)
    .slice(0, MAX_ENTRIES - files.length);
  return { files, folders };
}
