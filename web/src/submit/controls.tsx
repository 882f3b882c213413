import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { withoutControls } from "../ui/format";
import { Icon } from "../ui/Icon";

interface PickerProps {
  /** Names the button, and the hidden field behind it. */
  label: string;
  folder?: boolean;
  onPick: (files: File[]) => void;
  children?: ComponentChildren;
}

/** A button that asks for a file or a folder. Nothing is sent by that. */
export function Picker({ label, folder = false, onPick, children }: PickerProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class="button" onClick={() => input.current?.click()}>
        <Icon name={folder ? "folder" : "file"} />
        {children ?? label}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        aria-label={label}
        {...(folder && { webkitdirectory: true })}
        onChange={({ currentTarget }) => {
          const files = [...(currentTarget.files ?? [])];
          // So that choosing the same again, once it has changed, counts too.
          currentTarget.value = "";
          if (files.length > 0) onPick(files);
        }}
      />
    </>
  );
}

interface TextInputProps {
  value: string;
  onInput: (text: string) => void;
  /** For one that is in no Field. */
  label?: string;
  placeholder?: string;
  invalid?: boolean;
  disabled?: boolean;
  /** The least number of lines. Unset, it takes one only. */
  rows?: number;
  /** A value, or a value and what it stands for. */
  suggestions?: readonly (string | readonly [string, string])[];
  /** For a value that takes effect when Enter is pressed or the field is left. */
  onDone?: () => void;
}

/** For names and commands, which a phone must not correct. */
export function TextInput(props: TextInputProps) {
  const { value, rows, suggestions, onDone } = props;
  const list = useId();
  const common = {
    value,
    placeholder: props.placeholder,
    disabled: props.disabled,
    spellcheck: false,
    autocapitalize: "off",
    autocomplete: "off",
    "aria-label": props.label,
    "aria-invalid": props.invalid,
    onInput: (event: { currentTarget: { value: string } }) =>
      props.onInput(event.currentTarget.value),
  } as const;
  if (rows) {
    const lines = Math.min(Math.max(rows, value.split("\n").length), 14);
    return <textarea {...common} class="mono" rows={lines} />;
  }
  return (
    <>
      <input
        {...common}
        type="text"
        list={suggestions && list}
        onBlur={onDone}
        onKeyDown={(event) => {
          if (!onDone || event.key !== "Enter") return;
          event.preventDefault();
          onDone();
        }}
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((each) => {
            const [text, meaning] = typeof each === "string" ? [each] : each;
            return <option key={text} value={text} label={meaning && withoutControls(meaning)} />;
          })}
        </datalist>
      )}
    </>
  );
}

export function Problem({ children }: { children: string | undefined }) {
  return children ? (
    <small class="problem" role="alert">
      {withoutControls(children)}
    </small>
  ) : null;
}

export function Notes({ label, notes }: { label: string; notes: readonly string[] }) {
  if (notes.length === 0) return null;
  return (
    <ul class="notes" aria-label={label}>
      {notes.map((note, index) => (
        <li key={index}>{withoutControls(note)}</li>
      ))}
    </ul>
  );
}

/** A part of the form, with its name at the side. */
export function Group({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="form-group" aria-label={title}>
      <h2>{title}</h2>
      <div>{children}</div>
    </section>
  );
}
