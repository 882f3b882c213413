import { create } from "@bufbuild/protobuf";
import { JobSecrets_FileSchema, JobSecretsSchema, type JobSpec } from "../gen/muster/v1/job_pb";
import { copiesOf, type PickedFolder, readBytes } from "../snapshot/localFiles";
import { formatBytes } from "../ui/format";
import type { SecretFile } from "./jobForm";

const MAX_BYTES = 256 * 1024;

/** Throws a sentence for the user. */
export async function addSecretFiles(secretFiles: readonly SecretFile[], spec: JobSpec) {
  for (const { name, file } of secretFiles) {
    if (!file)
      throw new Error(
        `${name} is not in the chosen folder. Remove it here, and add the file itself.`,
      );
    if (file.content.size > MAX_BYTES) {
      throw new Error(
        `${name} is larger than ${formatBytes(MAX_BYTES)}. Choose a file of NAME=VALUE lines.`,
      );
    }
    spec.ownSecrets ??= create(JobSecretsSchema);
    spec.ownSecrets.files.push(
      create(JobSecrets_FileSchema, { name, content: await readBytes(file) }),
    );
  }
}

/** A browser does not say where a file that was picked alone lies, so every copy of it counts. */
export async function secretPaths(secretFiles: readonly SecretFile[], picked: PickedFolder) {
  const paths = new Set<string>();
  for (const { file } of secretFiles) {
    for (const copy of file ? await copiesOf(file, picked.files) : []) paths.add(copy.path);
  }
  return paths;
}
