import { withoutControls } from "../ui/format";
import { Field } from "../ui/Page";
import { Message } from "../ui/Text";
import { Problem, TextInput } from "./controls";
import { FIELDS } from "./fields";
import { isFixed, type JobForm, type Problems, valueOf } from "./jobForm";

export interface Options {
  form: JobForm;
  problems: Problems;
  suggestions: Partial<Record<string, readonly string[]>>;
  defaultQueue: string;
  /** `places` are those whose problems the change may have solved. */
  onChange: (changes: Partial<JobForm>, ...places: string[]) => void;
}

export function OptionField({ name, options }: { name: string; options: Options }) {
  const { form, problems, suggestions } = options;
  const onType = (text: string) =>
    options.onChange({ typed: { ...form.typed, [name]: text } }, name);
  const { label, hint, placeholder, kind } = FIELDS[name]!;
  const help = hint && <Message>{hint}</Message>;
  const problem = problems[name];
  if (kind === "switch") {
    return (
      <div class="field">
        <label class="check">
          <input
            type="checkbox"
            checked={valueOf(form, name) !== ""}
            disabled={isFixed(form, name)}
            onChange={(event) => onType(event.currentTarget.checked ? "true" : "")}
          />
          {label}
        </label>
        {problem ? <Problem>{problem}</Problem> : <small>{help}</small>}
      </div>
    );
  }
  return (
    <Field label={label} hint={help} error={problem && withoutControls(problem)}>
      <TextInput
        placeholder={name === "queue" ? options.defaultQueue : placeholder}
        rows={kind === "lines" ? 2 : undefined}
        value={valueOf(form, name)}
        invalid={problem !== undefined}
        disabled={isFixed(form, name)}
        suggestions={suggestions[name]}
        onInput={onType}
      />
    </Field>
  );
}
