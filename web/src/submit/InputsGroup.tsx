import { useOnce } from "../api/useLive";
import { pickedFolder } from "../snapshot/localFiles";
import { Icon, IconButton } from "../ui/Icon";
import { UserText } from "../ui/Text";
import { Group, Picker, Problem, TextInput } from "./controls";
import { inputPlace, type InputRow, newRow } from "./inputs";
import { folderOfInput } from "./jobFolders";
import type { JobForm } from "./jobForm";
import type { Options } from "./OptionField";
import { SelectionNotes, SelectionSize } from "./SelectionSummary";

interface RowProps {
  row: InputRow;
  form: JobForm;
  number: number;
  problem: string | undefined;
  datasets: readonly string[];
  onChange: (changes: Partial<InputRow>) => void;
  onRemove: () => void;
}

function Row({ row, form, number, problem, datasets, onChange, onRemove }: RowProps) {
  const selection = useOnce(() => folderOfInput(row, form), [row.local, form.secretFiles]);
  return (
    <div class="input-row">
      <TextInput
        label={`Name of input ${number}`}
        placeholder="Name"
        value={row.name}
        onInput={(name) => onChange({ name })}
      />
      {row.fixed ? (
        <span class="input-source">
          <UserText>{row.source}</UserText>
          <SelectionSize selection={selection.data} />
        </span>
      ) : (
        <TextInput
          label={`Source of input ${number}`}
          placeholder="birds@2, job:12, node:/path or s3://bucket/prefix"
          value={row.source}
          invalid={problem !== undefined}
          suggestions={datasets}
          onInput={(source) => onChange({ source, kept: undefined, edited: true })}
        />
      )}
      <IconButton icon="close" label={`Remove input ${number}`} onClick={onRemove} />
      <SelectionNotes label={`Notes on input ${number}`} live={selection} />
      {selection.error === undefined && <Problem>{problem}</Problem>}
    </div>
  );
}

export function InputsGroup({
  options,
  datasets,
}: {
  options: Options;
  datasets: readonly string[];
}) {
  const { form, problems, onChange } = options;
  const rows = form.inputs;
  function add(row: Omit<InputRow, "key" | "name">) {
    const name = rows.some((each) => each.name === "data") ? "" : "data";
    onChange({ inputs: [...rows, newRow({ ...row, name })] });
  }
  function change(row: InputRow, changes: Partial<InputRow>) {
    const inputs = rows.map((each) => (each === row ? { ...row, ...changes } : each));
    onChange({ inputs }, inputPlace(row), "input");
  }

  return (
    <Group title="Data">
      {rows.map((row, index) => (
        <Row
          key={row.key}
          row={row}
          form={form}
          number={index + 1}
          problem={problems[inputPlace(row)]}
          datasets={datasets}
          onChange={(changes) => change(row, changes)}
          onRemove={() => onChange({ inputs: rows.toSpliced(index, 1) }, "input")}
        />
      ))}
      <Problem>{problems.input}</Problem>
      <div class="row">
        <button type="button" class="button" onClick={() => add({ source: "" })}>
          <Icon name="plus" />
          Add an input
        </button>
        <Picker
          folder
          label="Input folder"
          onPick={(files) => {
            const picked = pickedFolder(files);
            const local = { picked, path: "" };
            const folder = { source: `${picked.name}/`, local, fixed: true, edited: true };
            const waiting = rows.find((row) => row.source.trim() === "");
            if (waiting) change(waiting, folder);
            else add(folder);
          }}
        >
          Upload a folder…
        </Picker>
      </div>
      <small class="muted">
        A data set, another job's outputs, a bucket or a folder, which the job finds read-only as
        ./NAME. The job waits for any job whose outputs it takes.
      </small>
      {rows.some((row) => row.source.trim().startsWith("s3://")) && (
        <small class="muted">
          A bucket is read with the AWS keys that are stored as your secrets. Naming it once in{" "}
          <code>muster submit</code> or <code>muster data add</code> stores them.
        </small>
      )}
      <small class="muted">
        A browser cannot see links or empty folders, so check the number of files. For a folder that
        has them, use <code>muster data add</code>.
      </small>
    </Group>
  );
}
