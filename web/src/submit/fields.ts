import { type DescField, ScalarType } from "@bufbuild/protobuf";
import { Dependency_Condition, type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { CONDITIONS, OPTIONS, textOf, valueIn } from "../job/options";
import { linesOf, readLines } from "./pairs";
import { browserZone, TYPED, typedCommand, typedJob, withOffset } from "./typedText";

/** How one option of a job is typed. The empty text is its default. */
export interface Field {
  /** The part of the spec that it stands for. */
  field: DescField;
  label: string;
  hint: string;
  placeholder: string;
  kind: "switch" | "line" | "lines";
  read(spec: JobSpec, steps: readonly string[]): string;
  /** The option's values in a text that is not blank. Throws a sentence for the user. */
  values(text: string): string[];
}

type Option = (typeof OPTIONS)[number];

/** The help is written for the command line, where options are flags and can be repeated. */
function hintOf({ help }: Option, forMore: string): string {
  const labelOf = (flag: string) =>
    OPTIONS.find(({ name }) => name === flag.replaceAll("-", "_"))?.label;
  return help
    .replace(/(?<!\S)--([\w-]+)/g, (_, flag: string) => `“${labelOf(flag) ?? flag}”`)
    .replace(/[;.] repeat it for more\./i, ".")
    .concat(forMore);
}

const words = (text: string) => text.split(/[\s,]+/).filter(Boolean);

function fieldOf(option: Option): Field {
  const { field, label, format, defaultValue, valueName } = option;
  const plain: Field = {
    field,
    label,
    hint: hintOf(option, ""),
    placeholder: defaultValue || valueName,
    kind: field.scalar === ScalarType.BOOL && field.fieldKind === "scalar" ? "switch" : "line",
    read(spec) {
      const text = textOf(spec, field, TYPED);
      return text === defaultValue ? "" : text;
    },
    values: (text) => [field.message?.name === "Timestamp" ? withOffset(text.trim()) : text.trim()],
  };
  const lines = {
    ...plain,
    kind: "lines",
    hint: hintOf(option, " One on each line."),
  } as const;
  if (field.fieldKind === "map") {
    return { ...lines, read: (spec) => linesOf(valueIn(spec, field)), values: readLines };
  }
  if (field.fieldKind !== "list") return plain;
  // Free text may have commas of its own.
  if (field.scalar === ScalarType.STRING && !format) {
    return {
      ...lines,
      read: (spec) => valueIn<string[]>(spec, field).join("\n"),
      values: (text) => text.split("\n").filter(Boolean),
    };
  }
  return {
    ...plain,
    hint: hintOf(option, " Commas separate several."),
    values: words,
  };
}

function after(field: Field, condition: Dependency_Condition): Field {
  return {
    ...field,
    label: CONDITIONS[condition],
    hint: "Jobs' ids or names, such as 12, train. `last` is your newest job.",
    read: (spec, steps) =>
      spec.after
        .filter((each) => (each.condition || Dependency_Condition.SUCCESS) === condition)
        .map((each) => typedJob(each, steps))
        .join(", "),
    values: asTyped,
  };
}

const asTyped = (text: string) => [text];

/** Where the page differs from the command line. It has no variables of the user's to send. */
const CHANGES: Record<string, Partial<Field>> = {
  name: { values: asTyped },
  experiment: { values: asTyped },
  tag: { hint: "Words to find it by. Commas separate several." },
  note: { kind: "lines", values: asTyped },
  time_zone: { placeholder: browserZone() },
  notify: { values: (text) => text.split(/\s+/).filter(Boolean) },
  notify_on: {
    kind: "line",
    hint: "Any of start, end, fail and stall, with commas.",
    placeholder: "end, stall",
    read: ({ notifyOn }) => notifyOn.join(", "),
    values: words,
  },
  queue: { hint: "", read: ({ queue }) => (queue === "default" ? "" : queue) },
  env: { hint: "Set a variable. One on each line." },
  secret: { hint: "Names only. The values are those that `muster secrets set` has stored." },
};

function fieldsOf(option: Option): [string, Field][] {
  // Inputs have rows of their own.
  if (option.name === "input") return [];
  const field = { ...fieldOf(option), ...CHANGES[option.name] };
  if (option.name !== "after") return [[option.name, field]];
  return [
    ["after", after(field, Dependency_Condition.SUCCESS)],
    ["after_failure", after(field, Dependency_Condition.FAILURE)],
    ["after_any", after(field, Dependency_Condition.ANY)],
    ["after_start", after(field, Dependency_Condition.START)],
    ["after_each", after(field, Dependency_Condition.EACH)],
  ];
}

/** By the names of the scheduler's options. */
export const FIELDS: Record<string, Field> = {
  command: {
    field: JobSpecSchema.field.command,
    label: "Command",
    hint: "",
    placeholder: "python train.py --epochs 10",
    kind: "lines",
    read: (spec) => typedCommand(spec.command),
    values: asTyped,
  },
  ...Object.fromEntries(OPTIONS.flatMap(fieldsOf)),
};

export const FIELD_NAMES = Object.keys(FIELDS);

/** Those that take lines of NAME=VALUE. */
export const PAIRS = FIELD_NAMES.filter((name) => FIELDS[name]!.field.fieldKind === "map");
