import { create, toJsonString } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { api } from "../api/clients";
import { describeError, hasCode } from "../api/errors";
import { closedToYou } from "../api/rights";
import { parseJobId } from "../app/paths";
import { type Job, type JobSpec } from "../gen/muster/v1/job_pb";
import { SubmitPipelineRequestSchema } from "../gen/muster/v1/job_service_pb";
import { type JobForm, placeRefusal, type Problems, specOf } from "./jobForm";
import type { PickedFolder } from "./localFiles";
import { Sha256 } from "./sha256";
import { selectCode } from "./snapshot";
import { type Transfer, uploadFolder } from "./upload";

/** Where the code comes from. Each kind's choice is kept while another is tried. */
export interface CodeChoice {
  kind: "folder" | "job" | "none";
  folder?: PickedFolder;
  job: string;
}

export interface Submission {
  jobs: JobForm[];
  code: CodeChoice;
  searchPath: string;
  /** For a job whose Queue is left empty. */
  defaultQueue: string;
  /** Tells this submission from another of the same jobs. */
  nonce: string;
}

/** What is wrong, to show beside the fields of the job at `index`. */
export class FormError extends Error {
  constructor(
    readonly problems: Problems,
    readonly index = 0,
  ) {
    super(Object.values(problems).join(" "));
  }
}

function checkedSpecs({ jobs, code, defaultQueue }: Submission): JobSpec[] {
  return jobs.map((form, index) => {
    const { spec, problems } = specOf(form, defaultQueue);
    if (code.kind === "folder" && !code.folder) {
      problems.code = "Choose a folder, or None to start in an empty one.";
    } else if (code.kind === "job" && !parseJobId(code.job.trim())) {
      problems.code = "Write a job's id, which is a number.";
    }
    if (Object.keys(problems).length > 0) throw new FormError(problems, index);
    return spec;
  });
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

async function addCode({ jobs, code }: Submission, specs: JobSpec[], transfer: Transfer) {
  const earlier =
    code.kind === "job" ? await codeOfJob(BigInt(code.job), transfer.signal) : undefined;
  // A pipeline's jobs mostly share one snapshot.
  const digests = new Map<string, string>();
  for (const [index, spec] of specs.entries()) {
    spec.codeDigest = earlier?.codeDigest ?? "";
    spec.inPlaceDirectory = earlier?.inPlaceDirectory ?? "";
    spec.provenance = earlier?.provenance;
    if (code.kind !== "folder" || !code.folder) continue;
    const folder = jobs[index]?.codeFolder ?? "";
    const { files } = await selectCode(code.folder.files, folder, Object.keys(spec.inputs)).catch(
      (error: unknown) => {
        throw new FormError({ code: describeError(error) }, index);
      },
    );
    if (files.length === 0) continue;
    const key = [folder, ...files.map((file) => file.path)].join("\0");
    spec.codeDigest = digests.get(key) ?? (await uploadFolder("the code", files, transfer));
    digests.set(key, spec.codeDigest);
  }
}

async function addInputs(form: JobForm, spec: JobSpec, transfer: Transfer) {
  for (const { name, files } of form.inputs) {
    const input = spec.inputs[name.trim()];
    if (input && files) input.digest = await uploadFolder(name, files, transfer);
  }
}

/** Uploads the files and submits. Repeating a submission that may have got through makes no more. */
export async function submitJobs(submission: Submission, transfer: Transfer): Promise<Job[]> {
  const { jobs, searchPath, nonce } = submission;
  const specs = checkedSpecs(submission);
  await addCode(submission, specs, transfer);
  for (const [index, spec] of specs.entries()) {
    await addInputs(jobs[index]!, spec, transfer);
    // An earlier job's Python environment goes with its PATH, and would be in an image's way.
    if (spec.searchPath !== searchPath || spec.image) spec.pythonEnvironment = "";
    spec.searchPath = searchPath;
  }

  const request = create(SubmitPipelineRequestSchema, { specs, requestId: nonce });
  const content = new TextEncoder().encode(toJsonString(SubmitPipelineRequestSchema, request));
  const requestId = new Sha256().add(content).finish();
  const { signal } = transfer;
  if (specs.length > 1)
    return (await api.jobs.submitPipeline({ specs, requestId }, { signal })).jobs;
  try {
    const { job } = await api.jobs.submitJob({ spec: specs[0], requestId }, { signal });
    return job ? [job] : [];
  } catch (error) {
    const problems = placeRefusal(jobs[0]!, describeError(error));
    throw problems ? new FormError(problems) : error;
  }
}
