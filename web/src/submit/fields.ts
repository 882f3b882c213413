import { durationMs } from "@bufbuild/protobuf/wkt";
import { Dependency_Condition, type JobSpec } from "../gen/muster/v1/job_pb";
import { linesOf, readLines } from "./pairs";
import { typedCommand, typedDuration, typedJob, typedSize } from "./typedText";

/** How one option of a job is typed. The empty text is its default. */
export interface Field {
  /** The part of the spec that it stands for. */
  key: keyof JobSpec;
  read(spec: JobSpec, steps: readonly string[]): string;
  /** The option's values in a text that is not blank. Throws a sentence for the user. */
  values(text: string): string[];
}

type KeysOf<Value> = {
  [K in keyof JobSpec]-?: JobSpec[K] extends Value ? K : never;
}[keyof JobSpec];

/** For what has no use for spaces around it. */
function word(key: KeysOf<string | number | boolean | bigint>): Field {
  return { key, read: (spec) => String(spec[key] || ""), values: (text) => [text.trim()] };
}

const label = (key: "name" | "experiment"): Field => ({ ...word(key), values: (text) => [text] });

function pairs(key: "env" | "params"): Field {
  return { key, read: (spec) => linesOf(spec[key]), values: readLines };
}

function after(condition: Dependency_Condition): Field {
  return {
    key: "after",
    read: (spec, steps) =>
      spec.after
        .filter((each) => (each.condition || Dependency_Condition.SUCCESS) === condition)
        .map(({ job }) => typedJob(job, steps))
        .join(", "),
    values: (text) => [text],
  };
}

/** By the names of the scheduler's options, with which its refusals begin. */
export const FIELDS = {
  command: { key: "command", read: (spec) => typedCommand(spec.command), values: (text) => [text] },
  name: label("name"),
  experiment: label("experiment"),
  queue: { ...word("queue"), read: (spec) => (spec.queue === "default" ? "" : spec.queue) },
  private: word("private"),
  image: word("image"),
  gpus: word("gpus"),
  ddp: word("ddp"),
  nodes: word("nodes"),
  procs_per_node: word("procsPerNode"),
  gpu_model: word("gpuModel"),
  cpus: word("cpus"),
  memory: {
    ...word("memoryBytes"),
    read: (spec) => (spec.memoryBytes ? typedSize(spec.memoryBytes) : ""),
  },
  time_limit: {
    key: "timeLimit",
    read: (spec) => (spec.timeLimit ? typedDuration(durationMs(spec.timeLimit)) : ""),
    values: (text) => [text.trim()],
  },
  priority: word("priority"),
  retries: word("retries"),
  array: word("array"),
  after: after(Dependency_Condition.SUCCESS),
  after_failure: after(Dependency_Condition.FAILURE),
  after_any: after(Dependency_Condition.ANY),
  preemptible: word("preemptible"),
  start_over: word("startOver"),
  hold: word("hold"),
  param: pairs("params"),
  env: pairs("env"),
  secret: {
    key: "secrets",
    read: (spec) => spec.secrets.join(" "),
    values: (text) => text.split(/[\s,]+/).filter(Boolean),
  },
} satisfies Record<string, Field>;

export type FieldName = keyof typeof FIELDS;

export const FIELD_NAMES = Object.keys(FIELDS) as FieldName[];

export const isFieldName = (name: string): name is FieldName => Object.hasOwn(FIELDS, name);
