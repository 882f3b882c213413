// What travels of the folders that were picked for a job.
import type { PickedFolder } from "../snapshot/localFiles";
import { selectCode, selectInput, type Selection } from "../snapshot/select";
import type { InputRow } from "./inputs";
import type { JobForm } from "./jobForm";
import { secretPaths } from "./secretFiles";

/** Where the code comes from. Each kind's choice is kept while another is tried. */
export interface CodeChoice {
  kind: "folder" | "job" | "none";
  folder?: PickedFolder;
  job: string;
}

/** The snapshot of one of `jobs`. It has no job's secret file. */
export async function codeOf(
  form: JobForm,
  jobs: readonly JobForm[],
  picked: PickedFolder,
): Promise<Selection> {
  const secretFiles = await secretPaths(
    jobs.flatMap((job) => job.secretFiles),
    picked,
  );
  // Those paths began in a folder that is not known here, so their names count.
  const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
  const earlier = new Set(form.earlierSecretFiles?.map(nameOf));
  for (const { path } of picked.files) if (earlier.has(nameOf(path))) secretFiles.add(path);
  return selectCode(picked, form.codeFolder, {
    ignoreFile: form.ignoreFile,
    inputNames: form.inputs.map(({ name }) => name),
    secretFiles,
  });
}

/** Undefined unless the input is a picked folder or file. */
export async function folderOfInput(
  { local }: InputRow,
  form: JobForm,
): Promise<Selection | undefined> {
  return (
    local &&
    selectInput(local.picked, local.path, await secretPaths(form.secretFiles, local.picked))
  );
}
