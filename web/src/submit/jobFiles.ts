import { depthOf, foldersAbove, nameOf, readBytes, type LocalFile } from "./localFiles";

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
 * What the scheduler needs to translate a job file: the file, and those of the `others` and of
 * their folders whose names occur in it, in the options, or in a YAML or JSON file so found.
 */
export async function filesForTranslation(
  jobFile: LocalFile,
  others: readonly LocalFile[],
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
    others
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
      // Of data and programs, the translation only asks whether they are there.
      const isRead = /\.(ya?ml|json|txt)$/i.test(file.path) && file.content.size <= room;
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
