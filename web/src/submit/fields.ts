import { durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";
import type { JobSpec } from "../gen/muster/v1/job_pb";
import {
  parseAmount,
  parseInteger,
  parseSeconds,
  parseSize,
  typedSeconds,
  typedSize,
} from "./units";
import { commandOf, lineOf } from "./words";

/** How one option of a job is typed. The empty text is its default. */
export interface Field {
  read(spec: JobSpec): string;
  /** Throws a sentence for the user. */
  write(text: string, spec: JobSpec): void;
}

type KeysOf<Value> = {
  [K in keyof JobSpec]-?: JobSpec[K] extends Value ? K : never;
}[keyof JobSpec];

function text(key: "name" | "experiment" | "queue" | "image" | "array" | "gpuModel"): Field {
  return {
    read: (spec) => spec[key],
    write: (typed, spec) => {
      spec[key] = typed;
    },
  };
}

function number(key: KeysOf<number>, parse: (text: string) => number): Field {
  return {
    read: (spec) => (spec[key] === 0 ? "" : String(spec[key])),
    write: (typed, spec) => {
      spec[key] = typed === "" ? 0 : parse(typed);
    },
  };
}

const integer = (key: KeysOf<number>, min: number, max: number) =>
  number(key, (typed) => parseInteger(typed, min, max));

function flag(key: KeysOf<boolean>): Field {
  return {
    read: (spec) => (spec[key] ? "on" : ""),
    write: (typed, spec) => {
      spec[key] = typed !== "";
    },
  };
}

function pairs(key: "env" | "params"): Field {
  const parse = (line: string): [string, string] => {
    const equals = line.indexOf("=");
    if (equals < 1) throw new Error(`'${line.slice(0, 80)}' is not of the form NAME=VALUE.`);
    return [line.slice(0, equals).trim(), line.slice(equals + 1)];
  };
  // A value of several lines is shown on one, and kept unless that line is changed.
  const show = ([name, value]: [string, string]) => `${name}=${value.replaceAll("\n", "\\n")}`;
  return {
    read: (spec) => Object.entries(spec[key]).map(show).sort().join("\n"),
    write: (typed, spec) => {
      const before = new Map(Object.entries(spec[key]).map((pair) => [show(pair), pair]));
      const lines = typed.split("\n").filter((line) => line.trim() !== "");
      spec[key] = Object.fromEntries(lines.map((line) => before.get(line) ?? parse(line)));
    },
  };
}

/** By the names with which the scheduler's refusals begin. */
export const FIELDS = {
  command: {
    read: (spec) => lineOf(spec.command),
    write: (typed, spec) => {
      spec.command = commandOf(typed);
    },
  },
  name: text("name"),
  experiment: text("experiment"),
  queue: { ...text("queue"), read: (spec) => (spec.queue === "default" ? "" : spec.queue) },
  image: text("image"),
  gpus: number("gpus", parseAmount),
  ddp: flag("ddp"),
  nodes: integer("nodes", 1, 10_000),
  procs_per_node: integer("procsPerNode", 1, 1024),
  gpu_model: text("gpuModel"),
  cpus: number("cpus", parseAmount),
  memory: {
    read: (spec) => (spec.memoryBytes === 0n ? "" : typedSize(spec.memoryBytes)),
    write: (typed, spec) => {
      spec.memoryBytes = parseSize(typed || "0");
    },
  },
  time_limit: {
    read: (spec) => (spec.timeLimit ? typedSeconds(durationMs(spec.timeLimit) / 1000) : ""),
    write: (typed, spec) => {
      const ms = Math.round(parseSeconds(typed || "0") * 1000);
      spec.timeLimit = ms === 0 ? undefined : durationFromMs(ms);
    },
  },
  priority: integer("priority", -1_000_000, 1_000_000),
  retries: integer("retries", 0, 1000),
  array: text("array"),
  preemptible: flag("preemptible"),
  start_over: flag("startOver"),
  hold: flag("hold"),
  param: pairs("params"),
  env: pairs("env"),
  secret: {
    read: (spec) => spec.secrets.join(" "),
    write: (typed, spec) => {
      spec.secrets = [...new Set(typed.split(/[\s,]+/).filter(Boolean))];
    },
  },
} satisfies Record<string, Field>;

export type FieldName = keyof typeof FIELDS;

export const FIELD_NAMES = Object.keys(FIELDS) as FieldName[];
