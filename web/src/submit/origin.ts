import { split } from "shlex";
import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { readPools } from "../api/pools";
import { possibleNodes } from "../cluster/pools";
import { type LocalFile, nameOf, type PickedFolder } from "../snapshot/localFiles";
import { treeOf } from "../snapshot/tree";
import { filesForTranslation, locate } from "./jobFiles";
import { formOfSpec, formsOfFile, type JobForm } from "./jobForm";

/** What fills the form. */
export type Origin =
  | { kind: "job"; id: bigint }
  /** One that was picked `alone` may lie in no folder that was picked. */
  | { kind: "file"; file: LocalFile; alone: boolean; options: string };

export interface Filling {
  jobs: JobForm[];
  notes: string[];
  /** Where the job file is in the chosen folder. */
  path?: string;
}

function wordsOf(options: string): string[] {
  try {
    return split(options);
  } catch (cause) {
    throw new Error("The options have an open quote, or end in a backslash. Close it.", { cause });
  }
}

async function readJob(id: bigint, signal: AbortSignal): Promise<Filling> {
  const { spec, notes, secretFiles } = await api.jobs.draftJob({ rerunOf: id }, { signal });
  const { job } = await api.jobs.getJob({ id }, { signal });
  // The draft is for one ordinary job, but whoever edits a schedule wants a schedule.
  if (spec && job?.spec?.every) {
    spec.every = job.spec.every;
    spec.timeZone = job.spec.timeZone || "UTC";
    if (!hasEnded(job))
      notes.push(`This makes a second schedule. Cancel job ${id} if the new one is to replace it.`);
  }
  return { jobs: [{ ...formOfSpec(spec), rerunOf: id, earlierSecretFiles: secretFiles }], notes };
}

export async function readOrigin(
  origin: Origin,
  folder: PickedFolder | undefined,
  signal: AbortSignal,
): Promise<Filling> {
  if (origin.kind === "job") return readJob(origin.id, signal);
  const options = wordsOf(origin.options);
  const picked = folder ?? { name: "", files: [] };
  const found = await locate(origin.file, origin.alone, picked);
  const file = found ?? origin.file;
  // A Slurm script's partition, constraint and counts depend on the cluster.
  const [visible, joined, pools, { queues }] = await Promise.all([
    filesForTranslation(file, picked, options),
    api.nodes.listNodes({ pageSize: 1000 }, { signal }),
    readPools(signal),
    api.sharing.listQueues({ pageSize: 1000 }, { signal }),
  ]);
  const nodes = [...joined.nodes, ...pools.flatMap(possibleNodes)];
  const reply = await api.web.translateJobFile(
    { path: file.path, options, nodes, queues, ...visible },
    { signal },
  );
  for (const draft of reply.jobs) {
    // For `code: src`, the user may well have picked src itself.
    const isPicked = !found && nameOf(draft.codeFolder) === picked.name;
    if (isPicked && !treeOf(picked).folder(draft.codeFolder)) draft.codeFolder = "";
  }
  const prefix = `${file.path}: `;
  const notes = reply.notes.map((note) =>
    note.startsWith(prefix) ? note.slice(prefix.length) : note,
  );
  if (folder && !found) {
    notes.unshift(`${file.path} is not in ${folder.name}/, so it is read as if it lay at its top.`);
  }
  return { jobs: formsOfFile(reply, picked), notes, path: found?.path };
}
