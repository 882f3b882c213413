import { FolderBrowser } from "../files/FolderBrowser";
import { outputFiles } from "../files/source";
import type { Job } from "../gen/muster/v1/job_pb";
import { Command } from "../ui/Command";
import { Empty } from "../ui/States";
import { AttemptPicker, chosenAttempt } from "./AttemptPicker";

export function Outputs({ job }: { job: Job }) {
  const ended = job.attempts.filter(({ endTime }) => endTime);
  const attempt = chosenAttempt(ended);
  if (!attempt) {
    return (
      <Empty title={job.endTime ? "There are no outputs" : "No outputs yet"}>
        <p>
          What a job leaves in <code>./outputs</code> is stored when an attempt ends.
        </p>
      </Empty>
    );
  }
  const last = attempt === job.attempts.at(-1) && job.endTime;
  return (
    <>
      <div class="row">
        <AttemptPicker attempts={ended} />
        <span class="muted">All of them, from a shell:</span>
        <Command>{`muster get ${job.id}${last ? "" : ` --attempt ${attempt.number}`}`}</Command>
      </div>
      <FolderBrowser
        source={outputFiles(job.id, attempt.number)}
        emptyText="This job left no files."
      />
    </>
  );
}
