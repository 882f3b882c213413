import { api } from "../api/clients";
import { ConfirmDialog } from "../ui/Dialog";
import { plural } from "../ui/format";

interface RemoveProps {
  /** Jobs that have ended. */
  ids: readonly bigint[];
  onRemoved: (freedBytes: bigint) => void;
  onClose: () => void;
}

export function RemoveDialog({ ids, onRemoved, onClose }: RemoveProps) {
  const single = ids.length === 1;
  async function remove() {
    onRemoved((await api.cluster.removeJobs({ ids: [...ids] })).freedBytes);
  }
  return (
    <ConfirmDialog
      title={`Remove ${single ? `job ${ids.join()}` : plural(ids.length, "job")}?`}
      action={`Remove ${single ? "the job" : plural(ids.length, "job")}`}
      onConfirm={remove}
      onClose={onClose}
    >
      This deletes the code, outputs, checkpoints, logs and metrics of {single ? "job" : "the jobs"}{" "}
      {ids.join(", ")}, and cannot be undone. An array or a sweep stands for all of its elements. A
      job stays in the list, and what other jobs and data sets use is kept.
    </ConfirmDialog>
  );
}
