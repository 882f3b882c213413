import { create } from "@bufbuild/protobuf";
import { parseJobId } from "../app/paths";
import { InputSchema, type Input } from "../gen/muster/v1/job_pb";
import type { LocalFile } from "./localFiles";
import { parseInteger } from "./units";

export interface InputRow {
  /** Tells rows apart while their names are being typed. */
  key: number;
  name: string;
  /** As after `--input NAME=`, or if it is `fixed`, a description. */
  source: string;
  fixed?: boolean;
  /** To upload. */
  files?: LocalFile[];
  /** What a job or a file gave, for as long as the source is left alone. */
  kept?: Input;
  /** The user added or changed it. */
  edited?: boolean;
}

let rowsMade = 0;

export const newRow = (row: Omit<InputRow, "key">): InputRow => ({ key: ++rowsMade, ...row });

/** Undefined for what cannot be typed: an uploaded folder, or a job of the same pipeline. */
export function typedSource(input: Input): string | undefined {
  if (input.dataset) return input.dataset + (input.version ? `@${input.version}` : "");
  if (input.nodePath) return `node:${input.nodePath}`;
  if (input.job > 0n) return `job:${input.job}${input.jobPath && `/${input.jobPath}`}`;
  return undefined;
}

export function parseSource(source: string): Input {
  if (source.startsWith("node:/")) return create(InputSchema, { nodePath: source.slice(5) });
  if (source.startsWith("job:")) {
    const [id = "", ...path] = source.slice(4).replace(/\/$/, "").split("/");
    const job = parseJobId(id);
    if (!job) throw new Error("After job: comes a job's id, as in job:12 or job:12/models.");
    return create(InputSchema, { job, jobPath: path.join("/") });
  }
  const [dataset = "", version = "latest", ...rest] = source.replace(/^data:/, "").split("@");
  if (!/^[\w.-]{1,64}$/.test(dataset) || rest.length > 0) {
    throw new Error(
      "Name a data set (birds, birds@2), a job's outputs (job:12) or a folder on the nodes " +
        "(node:/mnt/birds), or upload a folder.",
    );
  }
  return create(InputSchema, {
    dataset,
    version: version === "latest" ? 0 : parseInteger(version.replace(/^v/, ""), 1, 2 ** 31 - 1),
  });
}

export function checkInputName(name: string, earlier: readonly string[]) {
  if (!/^\w{1,64}$/.test(name)) {
    throw new Error("Name the input with 1 to 64 letters, digits or underscores.");
  }
  if (name === "outputs") {
    throw new Error("./outputs is for the job's results. Choose another name.");
  }
  if (earlier.some((other) => other.toUpperCase() === name.toUpperCase())) {
    throw new Error("Another input has this name.");
  }
}
