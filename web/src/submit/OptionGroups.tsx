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

const AFTER = ["after", "after_failure", "after_any", "after_start", "after_each"];
const WHEN = [...AFTER, "begin", "every", "time_zone", "hold"];
const LABELS = ["tag", "note", "pin"];
const NOTICES = ["notify", "notify_on"];
const SOFTWARE = ["uv", "pixi", "mount"];
/** A new option joins these by itself. */
const OTHERS = MORE.filter((name) => ![WHEN, LABELS, NOTICES, SOFTWARE].flat().includes(name));

function Fields({ names, options }: { names: string[]; options: Options }) {
  return (
    <div class="option-fields">
      {names.map((name) => (
        <OptionField key={name} name={name} options={options} />
      ))}
    </div>
  );
}

function Topic({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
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
            names={OTHERS.filter((name) => FIELDS[name]!.kind === kind)}
            options={options}
          />
        ))}
        <LongPairs options={options} />
        <Topic title="When to start">
          <Fields names={WHEN} options={options} />
        </Topic>
        <Topic title="Labels">
          <Fields names={LABELS} options={options} />
        </Topic>
        <Topic title="Notices">
          <Fields names={NOTICES} options={options} />
        </Topic>
        <Topic title="Software">
          <Fields names={SOFTWARE} options={options} />
          <Field label="PATH" hint="Where the node looks for the command, such as python.">
            <TextInput
              placeholder="The node's system folders"
              value={searchPath}
              onInput={onSearchPath}
            />
          </Field>
        </Topic>
      </div>
    </details>
  );
}
