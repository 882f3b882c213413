import { formatBytes, plural } from "../ui/format";
import { Icon, IconButton } from "../ui/Icon";
import { UserText } from "../ui/Text";
import { Group, Picker, Problem, TextInput } from "./controls";
import { type InputRow, newRow } from "./inputs";
import { inputPlace, type Problems } from "./jobForm";
import { pickedFolder, sizeOf } from "./localFiles";

interface InputsGroupProps {
  rows: readonly InputRow[];
  /** `changed` is the row that was typed in, if one was. */
  onChange: (rows: InputRow[], changed?: InputRow) => void;
  problems: Problems;
  datasets: readonly string[];
}

export function InputsGroup({ rows, onChange, problems, datasets }: InputsGroupProps) {
  function add(row: Omit<InputRow, "key" | "name">) {
    const name = rows.some((each) => each.name === "data") ? "" : "data";
    onChange([...rows, newRow({ ...row, name, edited: true })]);
  }
  function change(row: InputRow, changes: Partial<InputRow>) {
    onChange(
      rows.map((each) => (each === row ? { ...row, ...changes, edited: true } : each)),
      row,
    );
  }

  return (
    <Group title="Data">
      {rows.map((row, index) => (
        <div key={row.key} class="input-row">
          <TextInput
            label={`Name of input ${index + 1}`}
            placeholder="Name"
            value={row.name}
            onInput={(name) => change(row, { name })}
          />
          {row.fixed ? (
            <span class="input-source">
              <UserText>{row.source}</UserText>
              {row.files && (
                <span class="muted">
                  {plural(row.files.length, "file")}, {formatBytes(sizeOf(row.files))}
                </span>
              )}
            </span>
          ) : (
            <TextInput
              label={`Source of input ${index + 1}`}
              placeholder="birds@2, job:12 or node:/path"
              value={row.source}
              invalid={problems[inputPlace(row)] !== undefined}
              suggestions={datasets}
              onInput={(source) => change(row, { source, kept: undefined })}
            />
          )}
          <IconButton
            icon="close"
            label={`Remove input ${index + 1}`}
            onClick={() => onChange(rows.filter((each) => each !== row))}
          />
          <Problem>{problems[inputPlace(row)]}</Problem>
        </div>
      ))}
      <div class="row">
        <button type="button" class="button" onClick={() => add({ source: "" })}>
          <Icon name="plus" />
          Add an input
        </button>
        <Picker
          folder
          label="Input folder"
          onPick={(picked) => {
            const { name, files } = pickedFolder(picked);
            const folder = { source: `${name}/`, files, fixed: true };
            const waiting = rows.find((row) => row.source.trim() === "");
            if (waiting) change(waiting, folder);
            else add(folder);
          }}
        >
          Upload a folder…
        </Picker>
      </div>
      <small class="muted">
        A data set, another job's outputs or a folder, which the job finds read-only as ./NAME.
      </small>
    </Group>
  );
}
