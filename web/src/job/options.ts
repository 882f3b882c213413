// A job's options, as job.proto describes them on the fields of JobSpec.
import { type DescField, getOption, hasOption, isFieldSet, isMessage } from "@bufbuild/protobuf";
import { DurationSchema, TimestampSchema } from "@bufbuild/protobuf/wkt";
import { describeGoal } from "../experiments/goal";
import { job_option, JobOption_Format } from "../gen/muster/v1/job_option_pb";
import { Dependency_Condition, type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import type { Sweep, Sweep_Parameter } from "../gen/muster/v1/sweep_pb";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatTime,
  toMillis,
  toSeconds,
} from "../ui/format";

export const OPTIONS = JobSpecSchema.fields
  .filter((field) => hasOption(field, job_option))
  .map((field) => {
    const option = getOption(field, job_option);
    return { ...option, name: option.name || field.name, field };
  });

export const CONDITIONS: Record<Dependency_Condition, string> = {
  [Dependency_Condition.UNSPECIFIED]: "After the success of",
  [Dependency_Condition.SUCCESS]: "After the success of",
  [Dependency_Condition.FAILURE]: "After the failure of",
  [Dependency_Condition.ANY]: "After the end of",
  [Dependency_Condition.START]: "After the start of",
  [Dependency_Condition.EACH]: "Element by element after",
};

export interface Spelling {
  size: (bytes: bigint) => string;
  duration: (seconds: number) => string;
  time: (millis: number) => string;
  on: string;
}

const SHOWN: Spelling = {
  size: formatBytes,
  duration: formatDuration,
  time: formatTime,
  on: "yes",
};

export const valueIn = <Value>(spec: JobSpec, field: DescField) =>
  spec[field.localName as keyof JobSpec] as Value;

/** The field that has MAX, if this one may be typed as MIN-MAX. */
export function rangeEndOf(field: DescField): DescField | undefined {
  const { rangeEnd } = getOption(field, job_option);
  return JobSpecSchema.fields.find(({ name }) => name === rangeEnd);
}

/** A field's value or values in one line, which is empty if it is unset. */
export function textOf(spec: JobSpec, field: DescField, spelling = SHOWN): string {
  if (!isFieldSet(spec, field)) return "";
  const isSize = getOption(field, job_option).format === JobOption_Format.SIZE;
  function spell(value: unknown): string {
    if (isMessage(value, DurationSchema)) return spelling.duration(toSeconds(value));
    if (isMessage(value, TimestampSchema)) return spelling.time(toMillis(value));
    if (isSize) return spelling.size(value as bigint);
    return value === true ? spelling.on : String(value);
  }
  const value = valueIn<object>(spec, field);
  const values: unknown[] =
    field.fieldKind === "map"
      ? Object.entries(value)
          .map((pair) => pair.join("="))
          .sort()
      : [value].flat();
  const end = rangeEndOf(field);
  if (end && isFieldSet(spec, end)) return [value, valueIn(spec, end)].map(spell).join("-");
  return values.map(spell).join(", ");
}

/** The value is empty for an option that was not given. */
type Described = [name: string, value: string][];

const count = (value: number) => (value ? formatCount(value) : "");
const yes = (on: boolean) => (on ? SHOWN.on : "");

const SHOWN_ELSEWHERE = [
  "name",
  "experiment",
  "tag",
  "note",
  "pin",
  "after",
  "env",
  "param",
  "input",
  "image",
];

export function describeOptions(spec: JobSpec): Described {
  const listed = OPTIONS.filter(
    ({ name }) => !SHOWN_ELSEWHERE.includes(name) && !(name === "array" && spec.sweep),
  );
  return [
    ...listed.map(({ label, field }): [string, string] => [label, textOf(spec, field)]),
    ["Secrets of this job alone", spec.ownSecretNames.toSorted().join(", ")],
    ["Waits for jobs of its name", yes(spec.singleton)],
    ["Interactive", yes(spec.interactive)],
  ];
}

function describeValues({ choices, range }: Sweep_Parameter): string {
  if (!range) return choices.join(", ");
  return `${range.min} to ${range.max}${range.integer ? ", whole" : ""}${range.log ? ", log scale" : ""}`;
}

export function describeSweep(sweep: Sweep): Described {
  return [
    ["Goal", sweep.metric && describeGoal(sweep)],
    ...sweep.parameters.map((each): [string, string] => [each.name, describeValues(each)]),
    ["Most trials", count(sweep.maxTrials)],
    ["Most at once", count(sweep.maxConcurrent)],
    ["Longest time", sweep.maxTime ? formatDuration(toSeconds(sweep.maxTime)) : ""],
    ["Early stopping", yes(sweep.earlyStopping !== undefined)],
  ];
}
