import { clone, create, isFieldSet } from "@bufbuild/protobuf";
import { describeError } from "../api/errors";
import { type Input, InputSchema, type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import type { TranslateJobFileResponse } from "../gen/muster/v1/web_service_pb";
import { FIELD_NAMES, type FieldName, FIELDS } from "./fields";
import { checkInputName, type InputRow, newRow, parseSource, typedSource } from "./inputs";
import { filesIn, type LocalFile, nameOf } from "./localFiles";

/** One job of the form: what filled it, and over that what the user typed. */
export interface JobForm {
  base: JobSpec;
  typed: Partial<Record<FieldName, string>>;
  inputs: InputRow[];
  /** The part of the picked folder that is the job's code. */
  codeFolder: string;
  /** A Slurm script's command, nodes, GPUs and array can only be changed in the script. */
  fixedShape: boolean;
}

/** Sentences for the user, by the name of a field, or by `inputPlace`. */
export type Problems = Partial<Record<string, string>>;

export const inputPlace = (row: InputRow) => `input ${row.key}`;

export const valueOf = (form: JobForm, name: FieldName) =>
  form.typed[name] ?? FIELDS[name].read(form.base);

function keptRow(name: string, input: Input, pipeline: readonly string[] = []): InputRow {
  const source = typedSource(input);
  if (source !== undefined) return newRow({ name, source, kept: input });
  // A job file named a folder that was not picked.
  if (!input.digest && !input.job) return newRow({ name, source: "" });
  const step = pipeline[-1 - Number(input.job)];
  const description = step === undefined ? "The folder that it had" : `The outputs of ${step}`;
  return newRow({ name, source: description, kept: input, fixed: true });
}

export function formOfSpec(base: JobSpec = create(JobSpecSchema)): JobForm {
  return {
    base,
    typed: {},
    inputs: Object.entries(base.inputs).map(([name, input]) => keptRow(name, input)),
    codeFolder: "",
    fixedShape: "slurm_batch" in base.inputs,
  };
}

/** `picked` is all that the job file could see. */
export function formsOfFile(
  file: TranslateJobFileResponse,
  picked: readonly LocalFile[],
): JobForm[] {
  const names = file.jobs.map((draft) => draft.spec?.name ?? "");
  return file.jobs.map(({ spec = create(JobSpecSchema), codeFolder, inputFolders, madeInputs }) => {
    const rows = new Map<string, InputRow>();
    const addFiles = (name: string, source: string, files: LocalFile[]) =>
      rows.set(name, newRow({ name, source, files, fixed: true }));
    for (const [name, input] of Object.entries(spec.inputs)) {
      rows.set(name, keptRow(name, input, names));
    }
    for (const [name, path] of Object.entries(inputFolders)) {
      const alone = picked.find((each) => each.path === path);
      const files = alone ? [{ ...alone, path: nameOf(path) }] : filesIn(picked, path);
      if (files.length > 0) addFiles(name, `./${path}`, files);
      else rows.set(name, newRow({ name, source: "" }));
    }
    for (const [name, { files }] of Object.entries(madeInputs)) {
      const made = files.map(({ path, content }) => ({
        path,
        content: new Blob([content.slice()]),
        mode: 0o700,
      }));
      addFiles(name, "Made from the job file", made);
    }
    const inputs = [...rows.values()];
    return { base: spec, typed: {}, inputs, codeFolder, fixedShape: file.fixedShape };
  });
}

/** `next`, with what was typed into `before`, except where `next` has something new to say. */
export function refilled(before: JobForm | undefined, next: JobForm): JobForm {
  if (!before) return next;
  const typed = { ...before.typed };
  for (const name of FIELD_NAMES) {
    const value = FIELDS[name].read(next.base);
    // Every job comes with a name, since its script's is the default.
    const isNews = name !== "name" && value !== "" && value !== FIELDS[name].read(before.base);
    if (isNews || isFixed(next, name)) delete typed[name];
  }
  const sourceIn = ({ base }: JobForm, name: string) =>
    Object.hasOwn(base.inputs, name) ? (typedSource(base.inputs[name]!) ?? "files") : undefined;
  const edited = before.inputs.filter(
    (row) =>
      row.edited && [undefined, sourceIn(before, row.name)].includes(sourceIn(next, row.name)),
  );
  const given = next.inputs.filter((row) => !edited.some(({ name }) => name === row.name));
  return { ...next, typed, inputs: [...given, ...edited] };
}

const SHAPE: readonly FieldName[] = ["command", "nodes", "gpus", "ddp", "procs_per_node", "array"];

export function isFixed(form: JobForm, name: FieldName): boolean {
  if (form.fixedShape) return SHAPE.includes(name);
  return name === "array" && form.base.sweep !== undefined;
}

const SHOWN_ELSEWHERE =
  /^(params|secrets|inputs|memory_bytes|code_digest|in_place_directory|search_path)$/;
const NOT_WORTH_A_WORD = /^(grace|provenance|python_environment|conda_text)$/;

/** The names of the options that the job has, and that the form has no field for. */
export function keptOptions({ base }: JobForm): string[] {
  return JobSpecSchema.fields
    .filter((field) => isFieldSet(base, field))
    .map((field) => field.name)
    .filter(
      (name) => !(name in FIELDS || SHOWN_ELSEWHERE.test(name) || NOT_WORTH_A_WORD.test(name)),
    )
    .map((name) => name.replaceAll("_", " "));
}

/** The job, less its code and the digests of the inputs that are still to upload. */
export function specOf(form: JobForm, defaultQueue = ""): { spec: JobSpec; problems: Problems } {
  const spec = clone(JobSpecSchema, form.base);
  const problems: Problems = {};
  function attempt(place: string, write: () => void) {
    try {
      write();
    } catch (error) {
      problems[place] = describeError(error);
    }
  }

  for (const name of FIELD_NAMES) {
    const text = valueOf(form, name);
    if (text === FIELDS[name].read(form.base)) continue;
    attempt(name, () => FIELDS[name].write(text.trim(), spec));
  }
  if (defaultQueue && valueOf(form, "queue").trim() === "") spec.queue = defaultQueue;
  if (spec.command.length === 0) problems.command = "Say what to run, such as python train.py.";

  const inputs = new Map<string, Input>();
  for (const row of form.inputs) {
    const [name, source] = [row.name.trim(), row.source.trim()];
    if (name === "" && source === "") continue;
    attempt(inputPlace(row), () => {
      checkInputName(name, [...inputs.keys()]);
      const input = row.files ? create(InputSchema) : (row.kept ?? parseSource(source));
      inputs.set(name, clone(InputSchema, input));
    });
  }
  spec.inputs = Object.fromEntries(inputs);
  return { spec, problems };
}

/** Puts a refusal of the scheduler beside the field that it begins with, if it begins with one. */
export function placeRefusal(form: JobForm, refusal: string): Problems | undefined {
  const [, subject = "", rest = ""] = /^([\w ]+): (.*)$/s.exec(refusal) ?? [];
  const row = form.inputs.find(({ name }) =>
    [`input ${name}`, `the input ${name}`].includes(subject),
  );
  const isField = FIELD_NAMES.some((name) => name === subject);
  if (row) return { [inputPlace(row)]: refusal };
  return isField && rest ? { [subject]: refusal } : undefined;
}
