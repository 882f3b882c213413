import { useState } from "preact/hooks";
import { api } from "../api/clients";
import type { Job } from "../gen/muster/v1/job_pb";
import { TextInput } from "../submit/controls";
import { ConfirmDialog } from "../ui/Dialog";
import { Field } from "../ui/Page";
import { changeOfLabels, type Labels, labelsOf } from "./labels";

interface LabelsDialogProps {
  job: Job;
  onChange: () => void;
  onClose: () => void;
}

export function LabelsDialog({ job, onChange, onClose }: LabelsDialogProps) {
  const [before] = useState(() => labelsOf(job));
  const [labels, setLabels] = useState(before);
  const set = (changes: Partial<Labels>) => setLabels((old) => ({ ...old, ...changes }));
  async function save() {
    const change = changeOfLabels(before, labels);
    // An empty mask would stand for all of them.
    if (change.updateMask.paths.length === 0) return;
    await api.jobs.updateJob({ id: job.id, ...change });
    onChange();
  }
  return (
    <ConfirmDialog
      harmless
      action="Save"
      onConfirm={save}
      title={`Labels of job ${job.id}`}
      onClose={onClose}
    >
      <Field label="Name">
        <TextInput value={labels.name} onInput={(name) => set({ name })} />
      </Field>
      <Field label="Tags" hint="Words to find it by. Commas separate several.">
        <TextInput value={labels.tags} onInput={(tags) => set({ tags })} />
      </Field>
      <Field label="Note">
        <textarea
          rows={4}
          value={labels.note}
          onInput={(event) => set({ note: event.currentTarget.value })}
        />
      </Field>
      <div class="field">
        <label class="check">
          <input
            type="checkbox"
            checked={labels.pin}
            onChange={(event) => set({ pin: event.currentTarget.checked })}
          />
          Pinned
        </label>
        <small>
          A pinned job keeps its files and logs however old it gets, and cannot be removed.
        </small>
      </div>
    </ConfirmDialog>
  );
}
