import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { paths } from "../app/paths";
import type { Job } from "../gen/muster/v1/job_pb";
import { RemoveDialog } from "../storage/RemoveDialog";
import { ConfirmDialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { IconButton } from "../ui/Icon";

interface SelectionBarProps {
  ids: readonly bigint[];
  /** Those of them that the user may change, as last seen. */
  changeable: readonly Job[];
  onClear: () => void;
  onRemoved: (freedBytes: bigint) => void;
}

export function SelectionBar({ ids, changeable, onClear, onRemoved }: SelectionBarProps) {
  const unfinished = changeable.filter((job) => !hasEnded(job)).map((job) => job.id);
  const ended = changeable.filter(hasEnded).map((job) => job.id);
  // Fixed when the question is asked, so that the answer is to what was read.
  const [doomed, setDoomed] = useState<readonly bigint[]>();
  const [removing, setRemoving] = useState<readonly bigint[]>();
  async function cancel(jobs: readonly bigint[]) {
    for (const id of jobs) await api.jobs.cancelJob({ id });
    onClear();
  }
  return (
    <div class="selection-bar" role="group" aria-label="Selected jobs">
      <span class="num">{ids.length} selected</span>
      <a class="button primary" href={paths.compare(ids)}>
        Compare
      </a>
      {ids.length === 2 && (
        <a class="button" href={paths.diff(ids[0]!, ids[1]!)}>
          Diff
        </a>
      )}
      {changeable.length > 0 && (
        <button
          type="button"
          class="button danger"
          disabled={unfinished.length === 0}
          onClick={() => setDoomed(unfinished)}
        >
          Cancel jobs
        </button>
      )}
      {ended.length > 0 && (
        <button type="button" class="button danger" onClick={() => setRemoving(ended)}>
          Remove jobs
        </button>
      )}
      <IconButton icon="close" label="Clear the selection" onClick={onClear} />
      {removing && (
        <RemoveDialog ids={removing} onRemoved={onRemoved} onClose={() => setRemoving(undefined)} />
      )}
      {doomed && (
        <ConfirmDialog
          title={`Cancel ${plural(doomed.length, "job")}?`}
          action={`Cancel ${plural(doomed.length, "job")}`}
          onConfirm={() => cancel(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          This stops {doomed.length === 1 ? "job" : "the jobs"} {doomed.join(", ")}. Logs and
          checkpoints are kept.
        </ConfirmDialog>
      )}
    </div>
  );
}
