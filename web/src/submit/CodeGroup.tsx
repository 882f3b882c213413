import { api } from "../api/clients";
import { useOnce } from "../api/useLive";
import { parseJobId } from "../app/paths";
import { type PickedFolder, pickedFolder } from "../snapshot/localFiles";
import { treeOf } from "../snapshot/tree";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { type CodeChoice, codeOf } from "./jobFolders";
import { Group, Picker, Problem, TextInput } from "./controls";
import type { JobForm } from "./jobForm";
import { SelectionNotes, SelectionSize } from "./SelectionSummary";

interface FolderSummaryProps {
  folder: PickedFolder;
  form: JobForm;
  jobs: readonly JobForm[];
}

function FolderSummary({ folder, form, jobs }: FolderSummaryProps) {
  const top = treeOf(folder).folder(form.codeFolder);
  // Only these bear on the snapshot, so typing any other name does not make it anew.
  const replaced = form.inputs
    .map(({ name }) => name)
    .filter((name) => top?.files.has(name) || top?.folders.has(name));
  const selection = useOnce(
    () => codeOf(form, jobs, folder),
    [folder, form.codeFolder, form.ignoreFile, replaced.join(), form.secretFiles],
  );
  return (
    <>
      <p class="snapshot" role="status">
        <UserText>{`${folder.name}/${form.codeFolder}`}</UserText>
        <SelectionSize selection={selection.data} />
      </p>
      <SelectionNotes label="Notes on the code" live={selection} />
    </>
  );
}

function JobSummary({ id }: { id: bigint }) {
  const { data } = useOnce((signal) => api.jobs.getJob({ id }, { signal }), [id]);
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
  jobs: readonly JobForm[];
  problem: string | undefined;
  recentJobs: readonly (readonly [id: string, name: string])[];
}

export function CodeGroup({ code, onChange, form, jobs, problem, recentJobs }: CodeGroupProps) {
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
          The job starts in a copy, less credentials and what git or .musterignore leaves out.
        </small>
      )}
      {code.kind === "folder" && code.folder ? (
        <FolderSummary folder={code.folder} form={form} jobs={jobs} />
      ) : (
        <Problem>{problem}</Problem>
      )}
      {code.kind === "folder" && (
        <small class="muted">
          A browser cannot see links, empty folders, permissions, your global git settings, or
          anything above the folder. Programs keep their execute bit only if git tracks it or they
          begin with #!. If your project needs more, or is installed with{" "}
          <code>pip install -e</code>, use <code>muster submit</code>.
        </small>
      )}
    </Group>
  );
}
