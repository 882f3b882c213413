import { useMemo } from "preact/hooks";
import { api } from "../api/clients";
import { describeError } from "../api/errors";
import { useLive } from "../api/useLive";
import { parseJobId } from "../app/paths";
import { formatBytes, plural } from "../ui/format";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { Group, Notes, Picker, Problem, TextInput } from "./controls";
import type { JobForm } from "./jobForm";
import { filesIn, type PickedFolder, pickedFolder, sizeOf } from "./localFiles";
import { selectCode, topName } from "./snapshot";
import type { CodeChoice } from "./submitJobs";

function FolderSummary({ folder, form }: { folder: PickedFolder; form: JobForm }) {
  const tops = useMemo(
    () => new Set(filesIn(folder.files, form.codeFolder).map((file) => topName(file.path))),
    [folder, form.codeFolder],
  );
  // Only these bear on the snapshot, so typing any other name does not make it anew.
  const replaced = form.inputs.map(({ name }) => name.trim()).filter((name) => tops.has(name));
  const { data, error } = useLive(
    () => selectCode(folder.files, form.codeFolder, replaced),
    [folder, form.codeFolder, replaced.join()],
    { refresh: "never" },
  );
  return (
    <>
      <p class="snapshot" role="status">
        <UserText>{`${folder.name}/${form.codeFolder}`}</UserText>
        {data && (
          <span class="muted">
            {plural(data.files.length, "file")}, {formatBytes(sizeOf(data.files))}
          </span>
        )}
      </p>
      {error !== undefined && <Problem>{describeError(error)}</Problem>}
      <Notes label="Notes on the code" notes={data?.notes ?? []} />
    </>
  );
}

function JobSummary({ id }: { id: bigint }) {
  const { data } = useLive((signal) => api.jobs.getJob({ id }, { signal }), [id], {
    refresh: "never",
  });
  const spec = data?.job?.spec;
  if (!spec || data.job?.restricted) return null;
  const text = spec.inPlaceDirectory
    ? `${spec.name} ran in ${spec.inPlaceDirectory} on the nodes, and so does this job.`
    : spec.codeDigest
      ? `The code of ${spec.name}, as it was when that was submitted.`
      : `${spec.name} had no code, so this job starts in an empty folder too.`;
  return (
    <small class="muted">
      <UserText wrap>{text}</UserText>
    </small>
  );
}

interface CodeGroupProps {
  code: CodeChoice;
  onChange: (code: CodeChoice) => void;
  form: JobForm;
  problem: string | undefined;
  recentJobs: readonly (readonly [id: string, name: string])[];
}

export function CodeGroup({ code, onChange, form, problem, recentJobs }: CodeGroupProps) {
  const jobId = parseJobId(code.job.trim());
  return (
    <Group title="Code">
      <div class="row">
        <Segmented<CodeChoice["kind"]>
          label="Code from"
          options={[
            ["folder", "A folder"],
            ["job", "An earlier job"],
            ["none", "None"],
          ]}
          value={code.kind}
          onChange={(kind) => onChange({ ...code, kind })}
        />
        {code.kind === "folder" && (
          <Picker
            folder
            label="Code folder"
            onPick={(files) => onChange({ ...code, folder: pickedFolder(files) })}
          >
            {code.folder ? "Choose again…" : "Choose…"}
          </Picker>
        )}
        {code.kind === "job" && (
          <TextInput
            label="Job whose code to use"
            placeholder="Its id"
            value={code.job}
            invalid={problem !== undefined}
            suggestions={recentJobs}
            onInput={(job) => onChange({ ...code, job })}
          />
        )}
      </div>
      {code.kind === "job" && jobId !== undefined && <JobSummary id={jobId} />}
      {code.kind === "none" && <small class="muted">The job starts in an empty folder.</small>}
      {code.kind === "folder" && !code.folder && !problem && (
        <small class="muted">
          The job starts in a copy, less .git and what .gitignore and .musterignore name.
        </small>
      )}
      {code.kind === "folder" && code.folder ? (
        <FolderSummary folder={code.folder} form={form} />
      ) : (
        <Problem>{problem}</Problem>
      )}
    </Group>
  );
}
