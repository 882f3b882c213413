import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { describeError } from "../api/errors";
import type { Live } from "../api/useLive";
import { parseJobId, paths } from "../app/paths";
import { pickedFile, type PickedFolder } from "../snapshot/localFiles";
import { withoutControls } from "../ui/format";
import { IconButton } from "../ui/Icon";
import { Field } from "../ui/Page";
import { UserText } from "../ui/Text";
import { Group, Notes, Picker, Problem, TextInput } from "./controls";
import { likelyJobFiles } from "./jobFiles";
import type { Filling, Origin } from "./origin";

interface OriginGroupProps {
  origin: Origin | undefined;
  onChange: (origin: Origin | undefined) => void;
  filling: Live<Filling | null>;
  folder: PickedFolder | undefined;
  recentJobs: readonly (readonly [id: string, name: string])[];
}

export function OriginGroup({ origin, onChange, filling, folder, recentJobs }: OriginGroupProps) {
  const [options, setOptions] = useState("");
  const [jobText, setJobText] = useState("");
  const [badId, setBadId] = useState(false);
  const jobId = origin?.kind === "job" ? origin.id : undefined;
  useLayoutEffect(() => setJobText(String(jobId ?? "")), [jobId]);
  const jobFile = origin?.kind === "file" ? origin.file : undefined;
  useLayoutEffect(() => setOptions(""), [jobFile]);
  const offered = useMemo(() => likelyJobFiles(folder?.files ?? []), [folder]);

  function fillFromJob() {
    const id = parseJobId(jobText.trim());
    setBadId(!id && jobText.trim() !== "");
    if (id && id !== jobId) onChange({ kind: "job", id });
  }

  return (
    <Group title="Fill from">
      <div class="row">
        <Picker
          label="Job file"
          onPick={([content]) =>
            content &&
            onChange({ kind: "file", file: pickedFile(content), alone: true, options: "" })
          }
        >
          A job file…
        </Picker>
        {offered.length > 0 && (
          <select
            aria-label="Job file in the folder"
            value={origin?.kind === "file" && !origin.alone ? origin.file.path : ""}
            onChange={({ currentTarget }) => {
              const file = folder?.files.find(({ path }) => path === currentTarget.value);
              onChange(file && { kind: "file", file, alone: false, options: "" });
            }}
          >
            <option value="">One in the folder…</option>
            {offered.map((path) => (
              <option key={path} value={path}>
                {withoutControls(path)}
              </option>
            ))}
          </select>
        )}
        <TextInput
          label="Earlier job to fill from"
          placeholder="An earlier job's id"
          value={jobText}
          invalid={badId}
          suggestions={recentJobs}
          onInput={setJobText}
          onDone={fillFromJob}
        />
      </div>
      {badId && <Problem>Write a job's id, which is a number.</Problem>}
      {origin ? (
        <p class="origin">
          <span class="muted">{filling.data ? "Filled from" : "From"}</span>
          {origin.kind === "job" ? (
            <a href={paths.job(origin.id)}>job {String(origin.id)}</a>
          ) : (
            <UserText>{filling.data?.path ?? origin.file.path}</UserText>
          )}
          <IconButton
            icon="close"
            label="Do not fill from it"
            onClick={() => onChange(undefined)}
          />
        </p>
      ) : (
        <small class="muted">
          Optional. A Muster job, sweep or pipeline, a Slurm script, or an Azure ML or Batch AI
          file.
        </small>
      )}
      {filling.error !== undefined && <Problem>{describeError(filling.error)}</Problem>}
      {origin?.kind === "file" && !folder && (
        <small class="muted">Below, choose the folder in which you would run muster submit.</small>
      )}
      <Notes label="Notes on the job file" notes={filling.data?.notes ?? []} />
      {origin?.kind === "file" && (
        <Field
          label="Options for the file"
          hint="As after muster submit FILE, though no shell expands them. They map what only the cloud has. Enter applies them."
        >
          <TextInput
            placeholder="--input data=birds --image python:3.12"
            value={options}
            onInput={setOptions}
            onDone={() => options !== origin.options && onChange({ ...origin, options })}
          />
        </Field>
      )}
    </Group>
  );
}
