import { api } from "../api/clients";
import { readPools } from "../api/pools";
import { closedToYou } from "../api/rights";
import { possibleNodes } from "../cluster/pools";
import type { JobSpec } from "../gen/muster/v1/job_pb";
import { rerunSpec } from "../job/rerun";
import { filesForTranslation } from "./jobFiles";
import { formOfSpec, formsOfFile, type JobForm } from "./jobForm";
import { filesIn, type LocalFile, nameOf, type PickedFolder } from "./localFiles";
import { splitWords } from "./words";

/** What fills the form. */
export type Origin =
  | { kind: "job"; id: bigint }
  /** One that was picked `alone` may lie in no folder that was picked. */
  | { kind: "file"; file: LocalFile; alone: boolean; options: string };

export interface Filling {
  jobs: JobForm[];
  notes: string[];
}

async function specOfJob(id: bigint, signal: AbortSignal): Promise<JobSpec | undefined> {
  const { job } = await api.jobs.getJob({ id }, { signal });
  if (job?.restricted) throw new Error(closedToYou(job));
  if (job?.spec?.interactive) {
    throw new Error(`Job ${id} was a shell, which needs a terminal. Open one with muster shell.`);
  }
  return job && rerunSpec(job);
}

/** Finds the job file in the folder, so that the paths in it start from the right place. */
function locate(file: LocalFile, alone: boolean, files: readonly LocalFile[]): LocalFile {
  if (!alone) return files.find(({ path }) => path === file.path) ?? file;
  const twin = files.find(
    ({ path, content }) => nameOf(path) === file.path && content.size === file.content.size,
  );
  return { ...file, path: twin?.path ?? file.path };
}

export async function readOrigin(
  origin: Origin,
  folder: PickedFolder | undefined,
  signal: AbortSignal,
): Promise<Filling> {
  if (origin.kind === "job") {
    return { jobs: [formOfSpec(await specOfJob(origin.id, signal))], notes: [] };
  }
  const options = splitWords(origin.options.trim());
  if (!options) {
    throw new Error("Put an option that holds a shell's special characters in single quotes.");
  }
  const picked = folder?.files ?? [];
  const file = locate(origin.file, origin.alone, picked);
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
    const isPicked = nameOf(draft.codeFolder) === folder?.name;
    if (isPicked && filesIn(picked, draft.codeFolder).length === 0) draft.codeFolder = "";
  }
  const prefix = `${file.path}: `;
  const notes = reply.notes.map((note) =>
    note.startsWith(prefix) ? note.slice(prefix.length) : note,
  );
  return { jobs: formsOfFile(reply, picked), notes };
}
