// The parts of a spec that are no options, and so have no field. The form shows and can drop them.
import { isFieldSet } from "@bufbuild/protobuf";
import { type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { describeSweep, OPTIONS, rangeEndOf, textOf } from "../job/options";
import type { JobForm } from "./jobForm";

type Key = keyof typeof JobSpecSchema.field;

export interface KeptOption {
  label: string;
  value: string;
  /** What goes if it is dropped. With none, the job cannot do without it. */
  keys: Key[];
}

const SHOWN_ELSEWHERE: Key[] = [
  ...OPTIONS.map(({ field }) => field.localName as Key),
  ...OPTIONS.flatMap(({ field }) => (rangeEndOf(field)?.localName as Key | undefined) ?? []),
  "command",
  "codeDigest",
  "inPlaceDirectory",
  "provenance",
  "sourceFolders",
  "searchPath",
  "ownSecrets",
  "ownSecretNames",
  "condaText",
];

/** Any other field is shown by its name, so that a new one cannot go unseen. */
const SPECIAL: Partial<Record<Key, (spec: JobSpec) => Partial<KeptOption>>> = {
  umask: ({ umask = 0 }) => ({ value: umask.toString(8).padStart(3, "0") }),
  condaFile: (spec) => ({
    label: "packages",
    value: `${spec.condaFile}:\n${spec.condaText}`,
    keys: ["condaFile", "condaText"],
  }),
  environmentFrom: (spec) => ({
    label: "image and packages",
    value: `exactly those that job ${spec.environmentFrom} got`,
  }),
  ownSecretsFrom: (spec) => ({
    label: `secrets of job ${spec.ownSecretsFrom}`,
    value: spec.ownSecretNames.join(", ") || "the variables of its caller",
  }),
  sweep: ({ sweep }) => ({
    value: describeSweep(sweep!)
      .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
      .join("\n"),
    keys: [],
  }),
};

function optionsOf(spec: JobSpec): KeptOption[] {
  return JobSpecSchema.fields.flatMap((field) => {
    const key = field.localName as Key;
    if (!isFieldSet(spec, field) || SHOWN_ELSEWHERE.includes(key)) return [];
    const label = field.name.replaceAll("_", " ");
    return { label, value: textOf(spec, field), keys: [key], ...SPECIAL[key]?.(spec) };
  });
}

/** An earlier job's Python goes with its PATH, and its exact image with that image's name. */
function isOverruled({ keys }: KeptOption, { base, typed }: JobForm, searchPath: string): boolean {
  const image = typed.image?.trim() ?? base.image;
  const isProject = Boolean(typed.uv ?? base.uv) || Boolean(typed.pixi ?? base.pixi);
  if (keys.includes("pythonEnvironment"))
    return searchPath !== base.searchPath || image !== "" || isProject;
  return keys.includes("environmentFrom") && image !== base.image;
}

export function keptOptions(form: JobForm, searchPath: string) {
  const all = optionsOf(form.base);
  const gone = all.filter(
    (option) => form.dropped.includes(option.label) || isOverruled(option, form, searchPath),
  );
  return {
    kept: all.filter((option) => !gone.includes(option)),
    cleared: gone.flatMap(({ keys }) => keys),
  };
}
