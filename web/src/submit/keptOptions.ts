// The options that fill the form, and that it has no field for. It shows them, and can drop them.
import { isFieldSet, type JsonObject, toJson } from "@bufbuild/protobuf";
import { durationMs } from "@bufbuild/protobuf/wkt";
import { type JobSpec, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { describeSweep } from "../job/options";
import { formatBytes } from "../ui/format";
import { FIELDS } from "./fields";
import type { JobForm } from "./jobForm";

type Key = keyof JobSpec;

export interface KeptOption {
  label: string;
  value: string;
  /** What goes if it is dropped. With none, the job cannot do without it. */
  keys: Key[];
}

const DEFAULT_GRACE_MS = 15_000;

const SHOWN_ELSEWHERE: Key[] = [
  ...Object.values(FIELDS).map(({ key }) => key),
  "inputs",
  "codeDigest",
  "inPlaceDirectory",
  "provenance",
  "sourceFolders",
  "searchPath",
  "ownSecrets",
  "ownSecretNames",
  "condaText",
];

/** Undefined hides one. Any other field is shown by its name, so that a new one cannot go unseen. */
const SPECIAL: Partial<Record<Key, (spec: JobSpec) => Partial<KeptOption> | undefined>> = {
  grace: ({ grace }) => (grace && durationMs(grace) === DEFAULT_GRACE_MS ? undefined : {}),
  gpuMemoryBytes: (spec) => ({ label: "GPU memory", value: formatBytes(spec.gpuMemoryBytes) }),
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

function textOf(json: unknown): string {
  if (json === true) return "yes";
  if (Array.isArray(json)) return json.join(", ");
  if (typeof json !== "object" || json === null) return String(json);
  return Object.entries(json)
    .map((pair) => pair.join("="))
    .join(", ");
}

function optionsOf(spec: JobSpec): KeptOption[] {
  const json = toJson(JobSpecSchema, spec) as JsonObject;
  return JobSpecSchema.fields.flatMap((field) => {
    const key = field.localName as Key;
    if (!isFieldSet(spec, field) || SHOWN_ELSEWHERE.includes(key)) return [];
    const special = (SPECIAL[key] ?? (() => ({})))(spec);
    const label = field.name.replaceAll("_", " ");
    return special ? { label, value: textOf(json[field.jsonName]), keys: [key], ...special } : [];
  });
}

/** An earlier job's Python goes with its PATH, and its exact image with that image's name. */
function isOverruled({ keys }: KeptOption, { base, typed }: JobForm, searchPath: string): boolean {
  const image = typed.image?.trim() ?? base.image;
  if (keys.includes("pythonEnvironment")) return searchPath !== base.searchPath || image !== "";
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
