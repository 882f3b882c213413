import { pickedFile } from "../snapshot/localFiles";
import { IconButton } from "../ui/Icon";
import { UserText } from "../ui/Text";
import { Group, Picker, Problem } from "./controls";
import { OptionField, type Options } from "./OptionField";

export function SecretsGroup({ options }: { options: Options }) {
  const { form, problems, onChange } = options;
  const { secretFiles } = form;
  return (
    <Group title="Privacy">
      <OptionField name="private" options={options} />
      {secretFiles.map((each, index) => (
        <p key={index} class="origin">
          <span class="muted">Secret file</span>
          <UserText>{each.name}</UserText>
          <IconButton
            icon="close"
            label={`Remove secret file ${index + 1}`}
            onClick={() =>
              onChange({ secretFiles: secretFiles.toSpliced(index, 1) }, "secret_file")
            }
          />
        </p>
      ))}
      <Problem>{problems.secret_file}</Problem>
      <div class="row">
        <Picker
          label="Secret file"
          onPick={(files) => {
            const added = files.map((file) => ({ name: file.name, file: pickedFile(file) }));
            onChange({ secretFiles: [...secretFiles, ...added] }, "secret_file");
          }}
        >
          Add a secret file…
        </Picker>
      </div>
      <small class="muted">
        Each NAME=VALUE line of a .env file becomes a variable of the job. Its value is shown to no
        one, and is masked in the log.
      </small>
    </Group>
  );
}
