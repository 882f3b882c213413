import { withoutControls } from "../ui/format";
import { Field } from "../ui/Page";
import { Problem, TextInput } from "./controls";
import type { FieldName } from "./fields";
import { isFixed, type JobForm, type Problems, valueOf } from "./jobForm";

interface Look {
  label: string;
  placeholder?: string;
  hint?: string;
  rows?: number;
  checkbox?: boolean;
}

const LOOKS: Record<FieldName, Look> = {
  command: { label: "Command", placeholder: "python train.py --epochs 10", rows: 2 },
  name: { label: "Name", placeholder: "The script's" },
  experiment: { label: "Experiment", placeholder: "None" },
  queue: { label: "Queue" },
  private: { label: "Private: only you and admins can read it", checkbox: true },
  image: { label: "Image", placeholder: "None, or such as python:3.12" },
  gpus: { label: "GPUs", placeholder: "0" },
  ddp: { label: "One process for each GPU (DDP)", checkbox: true },
  nodes: { label: "Nodes", placeholder: "As few as fit" },
  procs_per_node: { label: "Processes on each node", placeholder: "1" },
  gpu_model: { label: "GPU model", placeholder: "Any, or such as A100" },
  cpus: { label: "CPUs on each node", placeholder: "The GPUs' share" },
  memory: { label: "Memory on each node", placeholder: "No limit, or such as 16G" },
  time_limit: { label: "Time limit", placeholder: "The queue's, or such as 2h" },
  priority: { label: "Priority", placeholder: "0" },
  retries: { label: "Retries", placeholder: "0" },
  array: { label: "Array", placeholder: "None, or such as 0-99%4" },
  after: { label: "After the success of", placeholder: "No job, or such as 12, 13" },
  after_failure: { label: "After the failure of", placeholder: "No job" },
  after_any: { label: "After the end of", placeholder: "No job" },
  preemptible: { label: "Preemptible: it may borrow idle GPUs", checkbox: true },
  start_over: { label: "Start each attempt without its saved files", checkbox: true },
  hold: { label: "Hold it until it is released", checkbox: true },
  param: {
    label: "Parameters",
    placeholder: "lr=0.01",
    hint: "NAME=VALUE, one on each line. Each fills {NAME} in the command.",
    rows: 2,
  },
  env: {
    label: "Variables",
    placeholder: "WANDB_MODE=offline",
    hint: "NAME=VALUE, one on each line.",
    rows: 2,
  },
  secret: {
    label: "Secrets",
    placeholder: "HF_TOKEN",
    hint: "Names only. The values are those that muster secrets set has stored.",
  },
};

export interface Options {
  form: JobForm;
  problems: Problems;
  suggestions: Partial<Record<FieldName, readonly string[]>>;
  defaultQueue: string;
  /** `places` are those whose problems the change may have solved. */
  onChange: (changes: Partial<JobForm>, ...places: string[]) => void;
}

export function OptionField({ name, options }: { name: FieldName; options: Options }) {
  const { form, problems, suggestions } = options;
  const onType = (text: string) =>
    options.onChange({ typed: { ...form.typed, [name]: text } }, name);
  const { label, hint, checkbox, ...look } = LOOKS[name];
  if (name === "queue") look.placeholder = options.defaultQueue;
  const problem = problems[name];
  if (checkbox) {
    return (
      <div>
        <label class="check">
          <input
            type="checkbox"
            checked={valueOf(form, name) !== ""}
            disabled={isFixed(form, name)}
            onChange={(event) => onType(event.currentTarget.checked ? "true" : "")}
          />
          {label}
        </label>
        <Problem>{problem}</Problem>
      </div>
    );
  }
  return (
    <Field label={label} hint={hint} error={problem && withoutControls(problem)}>
      <TextInput
        {...look}
        value={valueOf(form, name)}
        invalid={problem !== undefined}
        disabled={isFixed(form, name)}
        suggestions={suggestions[name]}
        onInput={onType}
      />
    </Field>
  );
}
