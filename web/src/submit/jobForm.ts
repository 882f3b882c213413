import { clone, create } from "@bufbuild/protobuf";
import {
  Dependency_Condition,
  type Input,
  type JobSpec,
  JobSpecSchema,
} from "../gen/muster/v1/job_pb";
import type { JobDraft, TranslateJobFileResponse } from "../gen/muster/v1/web_service_pb";
import { valueIn } from "../job/options";
import type { LocalFile, PickedFolder } from "../snapshot/localFiles";
import { treeOf } from "../snapshot/tree";
import { FIELDS, PAIRS } from "./fields";
import { type InputRow, newRow } from "./inputs";
import { type LongPair, longPairsOf } from "./pairs";
import { typedSource } from "./typedText";

export interface SecretFile {
  name: string;
  /** Unset if a job file names one that the chosen folder lacks. */
  file?: LocalFile;
}

/** One job of the form: what filled it, and over that what the user typed. */
export interface JobForm {
  base: JobSpec;
  typed: Partial<Record<string, string>>;
  longPairs: LongPair[];
  inputs: InputRow[];
  secretFiles: SecretFile[];
  /** The labels of the options without a field that the user has removed. */
  dropped: string[];
  /** The part of the picked folder that is the job's code. */
  codeFolder: string;
  ignoreFile: string;
  /** The names that the jobs of its pipeline came with. */
  steps: string[];
  /** A Slurm script's command, nodes, GPUs and array can only be changed in the script. */
  fixedShape: boolean;
  /** The job that filled it, until the scheduler has had its say on a new command. */
  rerunOf?: bigint;
  /** The paths of that job's secret files, which a new snapshot must leave out. */
  earlierSecretFiles?: string[];
}

/** Sentences for the user, by the name of a field, or by `inputPlace`. */
export type Problems = Partial<Record<string, string>>;

export const givenValue = (form: JobForm, name: string) =>
  FIELDS[name]!.read(form.base, form.steps);

export const valueOf = (form: JobForm, name: string) => form.typed[name] ?? givenValue(form, name);

export const isChanged = (form: JobForm, name: string) =>
  valueOf(form, name) !== givenValue(form, name);

const SHAPE = ["command", "nodes", "gpus", "ddp", "procs_per_node", "array"];

export function isFixed(form: JobForm, name: string): boolean {
  if (form.fixedShape) return SHAPE.includes(name);
  return name === "array" && form.base.sweep !== undefined;
}

function keptRow(name: string, input: Input, steps: readonly string[]): InputRow {
  const source = typedSource(input, steps);
  if (source) return newRow({ name, givenAs: name, source, kept: input });
  // A job file named a folder that was not picked.
  if (!input.digest) return newRow({ name, givenAs: name, source: "" });
  return newRow({
    name,
    givenAs: name,
    source: "The folder that it had",
    kept: input,
    fixed: true,
  });
}

/** A submission adds these again, for the inputs that the job has then. */
function withoutWaitsForInputs(spec: JobSpec): JobSpec {
  const sources = Object.values(spec.inputs).flatMap(({ job, now }) => (now || !job ? [] : job));
  const base = clone(JobSpecSchema, spec);
  base.after = base.after.filter(
    ({ job, condition }) => condition > Dependency_Condition.SUCCESS || !sources.includes(job),
  );
  return base;
}

export function formOfSpec(spec: JobSpec = create(JobSpecSchema), steps: string[] = []): JobForm {
  return {
    base: withoutWaitsForInputs(spec),
    typed: {},
    longPairs: PAIRS.flatMap((name) => longPairsOf(name, valueIn(spec, FIELDS[name]!.field))),
    inputs: Object.keys(spec.inputs)
      .sort()
      .map((name) => keptRow(name, spec.inputs[name]!, steps)),
    secretFiles: [],
    dropped: [],
    codeFolder: "",
    ignoreFile: "",
    steps,
    fixedShape: "slurm_batch" in spec.inputs,
  };
}

function rowsOfFiles({ inputFolders, madeInputs }: JobDraft, picked: PickedFolder): InputRow[] {
  const tree = treeOf(picked);
  const local = Object.entries(inputFolders).map(([name, path]) =>
    picked.files.length > 0 && (tree.file(path) ?? tree.folder(path))
      ? { name, source: `./${path}`, local: { picked, path }, fixed: true }
      : { name, source: "" },
  );
  const made = Object.entries(madeInputs).map(([name, { files }]) => ({
    name,
    source: "Made from the job file",
    made: files.map(({ path, content }) => ({
      path,
      content: new Blob([content.slice()]),
      mode: 0o700,
    })),
    fixed: true,
  }));
  return [...local, ...made].map((row) => newRow({ ...row, givenAs: row.name }));
}

/** `picked` is all that the job file could see. */
export function formsOfFile(file: TranslateJobFileResponse, picked: PickedFolder): JobForm[] {
  const steps = file.jobs.length > 1 ? file.jobs.map((draft) => draft.spec?.name ?? "") : [];
  return file.jobs.map((draft) => {
    const form = formOfSpec(draft.spec, steps);
    const rows = [...form.inputs, ...rowsOfFiles(draft, picked)];
    return {
      ...form,
      inputs: [...new Map(rows.map((row) => [row.name, row])).values()],
      secretFiles: draft.secretFiles.map((name) => ({ name, file: treeOf(picked).file(name) })),
      codeFolder: draft.codeFolder,
      ignoreFile: draft.ignoreFile,
      fixedShape: file.fixedShape,
    };
  });
}
