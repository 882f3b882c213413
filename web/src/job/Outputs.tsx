import { useState } from "preact/hooks";
import { FolderBrowser } from "../files/FolderBrowser";
import { outputFiles } from "../files/source";
import type { Job } from "../gen/muster/v1/job_pb";
import { Command } from "../ui/Command";
import { Empty } from "../ui/States";
import { AttemptPicker, chosenAttempt } from "./AttemptPicker";

function versionOf({ save }: Job): string {
  return `${save?.storeTime?.seconds ?? 0}.${save?.storeTime?.nanos ?? 0}`;
}

/** The list stays as it is until the user asks, so that it does not move under their hand. */
function SavedFiles({ job }: { job: Job }) {
  const [shown, setShown] = useState(versionOf(job));
  return (
    <>
      <div class="row">
        <span class="muted">The job has not ended, so these are its files as last saved.</span>
        {shown !== versionOf(job) && (
          <button type="button" class="button" onClick={() => setShown(versionOf(job))}>
            Show the newer save
          </button>
        )}
      </div>
      <FolderBrowser source={outputFiles(job.id, 0, shown)} emptyText="It has saved no outputs." />
    </>
  );
}

export function Outputs({ job }: { job: Job }) {
  const attempts = job.attempts.filter(({ endTime }) => endTime ?? job.save);
  const attempt = chosenAttempt(attempts);
  if (!attempt) {
    return (
      <Empty title={job.endTime ? "There are no outputs" : "No outputs yet"}>
        <p>What a job writes in its folder appears here a few seconds later.</p>
      </Empty>
    );
  }
  const last = attempt === job.attempts.at(-1) && (job.endTime ?? !attempt.endTime);
  return (
    <>
      <div class="row">
        <AttemptPicker attempts={attempts} />
        <span class="muted">All of them, from a shell:</span>
        <Command>{`muster get ${job.id}${last ? "" : ` --attempt ${attempt.number}`}`}</Command>
      </div>
      {attempt.endTime ? (
        <FolderBrowser
          source={outputFiles(job.id, attempt.number)}
          emptyText="This job left no files."
        />
      ) : (
        <SavedFiles job={job} />
      )}
    </>
  );
}
