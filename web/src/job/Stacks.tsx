import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { type Job, JobState } from "../gen/muster/v1/job_pb";
import type { GetStacksResponse, StackGroup } from "../gen/muster/v1/job_service_pb";
import { formatTime, sentence, toMillis } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Notice } from "../ui/States";
import { UserText } from "../ui/Text";
import { describeFrame, describeGroup, mayHaveStacks } from "./stackText";
import "./Stacks.css";

function Groups({ groups }: { groups: StackGroup[] }) {
  return (
    <>
      {groups.map((group, index) => (
        <details key={index} open>
          <summary>
            <UserText wrap>{describeGroup(group)}</UserText>
          </summary>
          <ol class="mono" tabIndex={0}>
            {group.frames.map((frame, depth) => (
              <li key={depth}>
                <UserText wrap>{describeFrame(frame)}</UserText>
              </li>
            ))}
          </ol>
        </details>
      ))}
    </>
  );
}

function Taken({ stacks }: { stacks: GetStacksResponse }) {
  const { attempt, time, summary, notes, groups, others } = stacks;
  return (
    <section class="card job-stacks" aria-label="Stacks">
      <strong>
        <UserText wrap>{sentence(summary || "it has no process")}</UserText>
      </strong>
      <small class="muted">
        Attempt {attempt}
        {time && `, at ${formatTime(toMillis(time))}`}. The innermost call comes first.
      </small>
      {notes.length > 0 && <UserText wrap>{notes.join("\n")}</UserText>}
      <Groups groups={groups} />
      {others.length > 0 && (
        <details>
          <summary>Other threads and processes</summary>
          <Groups groups={others} />
        </details>
      )}
    </section>
  );
}

/** Where the ranks are. Taking that disturbs them, so only a click does it. */
export function Stacks({ job }: { job: Job }) {
  const [stacks, setStacks] = useState<GetStacksResponse>();
  const take = useAction(() => api.jobs.getStacks({ id: job.id }).then(setStacks));
  const offered = mayHaveStacks(job) && (!stacks || job.state === JobState.RUNNING);
  return (
    <>
      {(offered || stacks) && (
        <div class="row">
          {offered && (
            <button type="button" class="button" aria-busy={take.busy} onClick={take.run}>
              {stacks ? "Take stacks again" : "Show stacks"}
            </button>
          )}
          {stacks && (
            <button type="button" class="button quiet" onClick={() => setStacks(undefined)}>
              Hide stacks
            </button>
          )}
        </div>
      )}
      {take.error && <Notice tone="warn">{sentence(take.error)}</Notice>}
      {stacks && <Taken stacks={stacks} />}
    </>
  );
}
