// Has the scheduler read what was typed into the form.
import { clearField, clone, create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { api } from "../api/clients";
import { describeError, detailOf, hasCode } from "../api/errors";
import { type Input, InputSchema, type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { rangeEndOf } from "../job/options";
import { FIELD_NAMES, FIELDS, PAIRS } from "./fields";
import { inputPlace, type InputRow, isBlank } from "./inputs";
import { formOfSpec, givenValue, isChanged, type JobForm, type Problems, valueOf } from "./jobForm";
import { keptOptions } from "./keptOptions";
import { checkNamesDiffer } from "./pairs";
import { browserZone } from "./typedText";

export interface Defaults {
  searchPath: string;
  /** For a job whose Queue is left empty. */
  defaultQueue: string;
}

const idsOf = ({ steps }: JobForm) =>
  Object.fromEntries(steps.map((name, index) => [name, BigInt(-1 - index)]));

function valuesOf(form: JobForm, name: string): string[] {
  const text = valueOf(form, name);
  const values = text.trim() === "" ? [] : FIELDS[name]!.values(text);
  if (!PAIRS.includes(name)) return values;
  const long = form.longPairs.filter(({ option }) => option === name);
  values.push(...long.map((pair) => `${pair.name}=${pair.value}`));
  checkNamesDiffer(values);
  return values;
}

/** The fields that are read anew. All others stay exactly as they came. */
function fieldsToRead(form: JobForm): string[] {
  const changed = FIELD_NAMES.filter((name) => PAIRS.includes(name) || isChanged(form, name));
  return FIELD_NAMES.filter((name) =>
    changed.some((other) => FIELDS[other]!.field === FIELDS[name]!.field),
  );
}

async function draftOptions(
  form: JobForm,
  defaults: Defaults,
  problems: Problems,
  signal: AbortSignal,
) {
  const spec = clone(JobSpecSchema, form.base);
  const names = fieldsToRead(form);
  const { cleared } = keptOptions(form, defaults.searchPath);
  for (const key of cleared) clearField(spec, JobSpecSchema.field[key]);
  for (const name of names) {
    const { field } = FIELDS[name]!;
    clearField(spec, field);
    const end = rangeEndOf(field);
    if (end) clearField(spec, end);
  }
  spec.searchPath = defaults.searchPath;
  if (valueOf(form, "queue").trim() === "") spec.queue = defaults.defaultQueue;

  const given = names.flatMap((name) => {
    try {
      return valuesOf(form, name).map((value) => ({ name, value }));
    } catch (error) {
      problems[name] = describeError(error);
      return [];
    }
  });
  // It stops at the first bad option, and the user should see them all.
  for (;;) {
    const sent = given.filter(({ name }) => !problems[name]);
    const commandLine = sent.find(({ name }) => name === "command")?.value;
    const options = sent.filter(({ name }) => name !== "command");
    try {
      const request = { spec, options, commandLine, idsByName: idsOf(form) };
      return (await api.jobs.draftJob(request, { signal })).spec!;
    } catch (error) {
      const detail = detailOf(error);
      if (!detail?.description || !sent.some(({ name }) => name === detail.field)) throw error;
      problems[detail.field] = detail.description;
    }
  }
}

/** A string says what is wrong with the row. */
async function draftInput(
  row: InputRow,
  form: JobForm,
  signal: AbortSignal,
): Promise<Input | string> {
  if (row.name === "") return "Name the input, such as data.";
  if (form.inputs.find(({ name }) => name === row.name) !== row)
    return "Another input has this name.";
  if (row.kept) return clone(InputSchema, row.kept);
  if (row.fixed) return create(InputSchema);
  if (row.source.trim() === "") {
    return (
      "Name a data set (birds, birds@2), a job's outputs (job:12, job:last), a folder on the nodes " +
      "(node:/mnt/birds) or a bucket (s3://lab/birds), or upload a folder."
    );
  }
  try {
    const options = [{ name: "input", value: `source=${row.source}` }];
    const { spec } = await api.jobs.draftJob({ options, idsByName: idsOf(form) }, { signal });
    return spec!.inputs.source!;
  } catch (error) {
    if (!hasCode(error, Code.InvalidArgument)) throw error;
    return detailOf(error)?.description || describeError(error);
  }
}

/** The job, less its code, its secret files and the digests of the inputs that are to upload. */
export async function draftOf(
  form: JobForm,
  defaults: Defaults,
  signal: AbortSignal,
): Promise<{ spec: JobSpec; problems: Problems }> {
  const problems: Problems = {};
  const spec = await draftOptions(form, defaults, problems, signal);
  if (spec.every) spec.timeZone ||= browserZone();
  if (spec.command.length === 0) problems.command ??= "Say what to run, such as python train.py.";
  const inputs = new Map<string, Input>();
  for (const row of form.inputs.filter((each) => !isBlank(each))) {
    const input = await draftInput(row, form, signal);
    if (typeof input === "string") problems[inputPlace(row)] = input;
    else inputs.set(row.name, input);
  }
  spec.inputs = Object.fromEntries(inputs);
  return { spec, problems };
}

/**
 * An earlier job's parameters must stay true to a new command, and reach the program when they
 * change. Returns the form as `muster rerun` would have it, if that differs from `spec`.
 */
export async function reconciled(
  form: JobForm,
  spec: JobSpec,
  signal: AbortSignal,
): Promise<JobForm | undefined> {
  const { rerunOf, base } = form;
  const changed = Object.entries(spec.params).filter(
    ([name, value]) => base.params[name] !== value,
  );
  const commandLine = isChanged(form, "command") ? valueOf(form, "command") : "";
  // A rerun cannot remove a parameter, so that is the user's own decision.
  const keepsAll = Object.keys(base.params).every((name) => Object.hasOwn(spec.params, name));
  if (!rerunOf || !keepsAll || (!commandLine && changed.length === 0)) return undefined;
  const options = changed.map((pair) => ({ name: "param", value: pair.join("=") }));
  const reply = await api.jobs.draftJob({ rerunOf, commandLine, options }, { signal });
  const [mine, theirs] = [formOfSpec(spec), formOfSpec(reply.spec)];
  const [command, param] = [givenValue(theirs, "command"), givenValue(theirs, "param")];
  if (command === givenValue(mine, "command") && param === givenValue(mine, "param"))
    return undefined;
  return { ...form, typed: { ...form.typed, command, param }, rerunOf: undefined };
}
