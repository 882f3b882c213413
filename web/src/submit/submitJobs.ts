import { type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { api } from "../api/clients";
import { describeError, detailOf, hasCode } from "../api/errors";
import { closedToYou } from "../api/rights";
import { parseJobId } from "../app/paths";
import { type Job, type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { type CodeChoice, codeOf, folderOfInput } from "./jobFolders";
import { type Defaults, draftOf, reconciled } from "./draft";
import { FIELD_NAMES, FIELDS } from "./fields";
import { inputPlace } from "./inputs";
import { type JobForm, type Problems, valueOf } from "./jobForm";
import { addSecretFiles } from "./secretFiles";
import { type Transfer, uploadFolder } from "./upload";

export interface Submission extends Defaults {
  jobs: JobForm[];
  code: CodeChoice;
  /** Tells this submission from another of the same jobs. */
  nonce: string;
}

/** What is wrong, to show beside the fields of the job at `index`. */
export class FormError extends Error {
  constructor(
    readonly problems: Problems,
    readonly index = 0,
    /** That job as it should be, for the user to look at before it is sent. */
    readonly corrected?: JobForm,
  ) {
    super(Object.values(problems).join(" "));
  }
}

const blame = (place: string, index: number) => (error: unknown) => {
  throw new FormError({ [place]: describeError(error) }, index);
};

async function checkedSpec(submission: Submission, index: number, signal: AbortSignal) {
  const { code, jobs } = submission;
  const form = jobs[index]!;
  const { spec, problems } = await draftOf(form, submission, signal);
  if (code.kind === "folder" && !code.folder) {
    problems.code = "Choose a folder, or None to start in an empty one.";
  } else if (code.kind === "job" && !parseJobId(code.job.trim())) {
    problems.code = "Write a job's id, which is a number.";
  }
  if (Object.keys(problems).length > 0) throw new FormError(problems, index);
  const corrected = await reconciled(form, spec, signal);
  if (corrected) {
    const command =
      "The command and the parameters disagreed, so the job would have recorded a value that it " +
      "does not use. They now agree. Check both, and submit again.";
    throw new FormError({ command }, index, corrected);
  }
  await addSecretFiles(form.secretFiles, spec).catch(blame("secret_file", index));
  return spec;
}

async function codeOfJob(id: bigint, signal: AbortSignal): Promise<JobSpec | undefined> {
  try {
    const { job } = await api.jobs.getJob({ id }, { signal });
    if (job?.restricted) throw new FormError({ code: closedToYou(job) });
    return job?.spec;
  } catch (error) {
    throw hasCode(error, Code.NotFound) ? new FormError({ code: describeError(error) }) : error;
  }
}

/** The node would say so too, but only once the job has had its turn. */
function checkLockFile(spec: JobSpec, files: readonly { path: string }[], index: number): void {
  for (const tool of ["uv", "pixi"] as const) {
    if (!spec[tool] || files.some(({ path }) => path === `${tool}.lock`)) continue;
    const problem =
      `The code has no ${tool}.lock at its top. Choose the project's folder, and check that ` +
      "no ignore rule names that file.";
    throw new FormError({ [tool]: problem }, index);
  }
}

async function addCode({ jobs, code }: Submission, specs: JobSpec[], transfer: Transfer) {
  const earlier =
    code.kind === "job" ? await codeOfJob(BigInt(code.job), transfer.signal) : undefined;
  // A pipeline's jobs mostly share one snapshot.
  const digests = new Map<string, string>();
  for (const [index, spec] of specs.entries()) {
    spec.codeDigest = earlier?.codeDigest ?? "";
    spec.inPlaceDirectory = earlier?.inPlaceDirectory ?? "";
    spec.provenance = earlier?.provenance;
    spec.sourceFolders = earlier?.sourceFolders ?? {};
    if (code.kind === "none") checkLockFile(spec, [], index);
    if (code.kind !== "folder" || !code.folder) continue;
    const form = jobs[index]!;
    const { files } = await codeOf(form, jobs, code.folder).catch(blame("code", index));
    checkLockFile(spec, files, index);
    if (files.length === 0) continue;
    const key = [form.codeFolder, ...files.map((file) => file.path)].join("\0");
    spec.codeDigest = digests.get(key) ?? (await uploadFolder("the code", files, transfer));
    digests.set(key, spec.codeDigest);
  }
}

async function addInputs(form: JobForm, index: number, spec: JobSpec, transfer: Transfer) {
  for (const row of form.inputs) {
    const { name, made } = row;
    const selection = await folderOfInput(row, form).catch(blame(inputPlace(row), index));
    const files = selection?.files ?? made;
    if (files) spec.inputs[name]!.digest = await uploadFolder(name, files, transfer);
  }
}

/** The same for the same jobs, in whichever order the scheduler sent the entries of their maps. */
function requestIdOf(specs: JobSpec[], { jobs, nonce }: Submission): string {
  const sorted = (_: string, value: JsonValue) =>
    value && typeof value === "object"
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  // A time such as "2h" is a later one at each try, so what was typed stands for it.
  const times = FIELD_NAMES.filter((name) => FIELDS[name]!.field.message?.name === "Timestamp");
  const sent = specs.map((spec, index) => ({
    ...(toJson(JobSpecSchema, spec) as JsonObject),
    ...Object.fromEntries(
      times.map((name) => [FIELDS[name]!.field.jsonName, valueOf(jobs[index]!, name)]),
    ),
  }));
  const text = JSON.stringify([nonce, ...sent], sorted);
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** Uploads the files and submits. Repeating a submission that may have got through makes no more. */
export async function submitJobs(submission: Submission, transfer: Transfer): Promise<Job[]> {
  const { jobs } = submission;
  const { signal } = transfer;
  const specs: JobSpec[] = [];
  for (const index of jobs.keys()) specs.push(await checkedSpec(submission, index, signal));
  await addCode(submission, specs, transfer);
  for (const [index, spec] of specs.entries()) await addInputs(jobs[index]!, index, spec, transfer);

  const requestId = requestIdOf(specs, submission);
  // A refusal's detail does not say which job of a pipeline it is about.
  if (specs.length > 1)
    return (await api.jobs.submitPipeline({ specs, requestId }, { signal })).jobs;
  try {
    const { job } = await api.jobs.submitJob({ spec: specs[0], requestId }, { signal });
    return job ? [job] : [];
  } catch (error) {
    const { field = "", description } = detailOf(error) ?? {};
    const hasPlace = [...FIELD_NAMES, "input", "secret_file", "code"].includes(field);
    throw hasPlace && description ? new FormError({ [field]: description }) : error;
  }
}
