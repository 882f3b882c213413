import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { paths } from "../app/paths";
import { ConfirmDialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { IconButton } from "../ui/Icon";

interface SelectionBarProps {
  ids: readonly bigint[];
  /** Those of `ids` that are not known to have ended. */
  unfinished: readonly bigint[];
  onClear: () => void;
}

export function SelectionBar({ ids, unfinished, onClear }: SelectionBarProps) {
  // Fixed when the question is asked, so that the answer is to what was read.
  const [doomed, setDoomed] = useState<readonly bigint[]>();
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
      <button
        type="button"
        class="button danger"
        disabled={unfinished.length === 0}
        onClick={() => setDoomed(unfinished)}
      >
        Cancel jobs
      </button>
      <IconButton icon="close" label="Clear the selection" onClick={onClear} />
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
