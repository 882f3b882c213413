import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Field } from "../ui/Page";
import { Group, TextInput } from "./controls";
import { FIELD_NAMES, FIELDS } from "./fields";
import { valueOf } from "./jobForm";
import { KeptOptions, LongPairs } from "./KeptFields";
import { keptOptions } from "./keptOptions";
import { OptionField, type Options } from "./OptionField";

/** These have their places in RunGroup and SecretsGroup. */
const COMMON = ["command", "image", "gpus", "queue", "ddp", "name", "experiment", "private"];
const MORE = FIELD_NAMES.filter((name) => !COMMON.includes(name));

function Fields({ names, options }: { names: string[]; options: Options }) {
  return (
    <div class="option-fields">
      {names.map((name) => (
        <OptionField key={name} name={name} options={options} />
      ))}
    </div>
  );
}

export function RunGroup({ options, children }: { options: Options; children: ComponentChildren }) {
  return (
    <Group title="Run">
      <OptionField name="command" options={options} />
      <small class="muted">
        {options.form.fixedShape
          ? "The Slurm script sets the command, the nodes, the GPUs and the array. "
          : "A line with quotes, pipes or variables goes to sh. "}
        {children}
      </small>
      <Fields names={["image", "gpus", "queue"]} options={options} />
      <OptionField name="ddp" options={options} />
      <Fields names={["name", "experiment"]} options={options} />
    </Group>
  );
}

interface MoreOptionsProps {
  options: Options;
  searchPath: string;
  onSearchPath: (text: string) => void;
}

/** Opens by itself once one of its fields has something in it, or is wrong. */
export function MoreOptions({ options, searchPath, onSearchPath }: MoreOptionsProps) {
  const { form, problems } = options;
  const [open, setOpen] = useState(false);
  const { kept } = keptOptions(form, searchPath);
  const isFilled =
    kept.length + form.longPairs.length > 0 || MORE.some((name) => valueOf(form, name) !== "");
  useLayoutEffect(() => {
    if (isFilled) setOpen(true);
  }, [isFilled, form.base]);
  return (
    <details
      class="more-options"
      open={open || MORE.some((name) => problems[name])}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>More options</summary>
      <div>
        <KeptOptions kept={kept} options={options} />
        {["line", "switch", "lines"].map((kind) => (
          <Fields
            key={kind}
            names={MORE.filter((name) => FIELDS[name]!.kind === kind)}
            options={options}
          />
        ))}
        <LongPairs options={options} />
        <Field label="PATH" hint="Where the node looks for the command, such as python.">
          <TextInput
            placeholder="The node's system folders"
            value={searchPath}
            onInput={onSearchPath}
          />
        </Field>
      </div>
    </details>
  );
}
