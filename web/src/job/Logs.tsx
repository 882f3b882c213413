import { paths } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import type { Attempt, Job } from "../gen/muster/v1/job_pb";
import { LogViewer } from "../logs/LogViewer";
import { withoutControls } from "../ui/format";
import { Empty } from "../ui/States";
import { AttemptPicker, chosenAttempt } from "./AttemptPicker";

function nodesByRank({ tasks }: Attempt): string[] {
  return tasks.flatMap(({ node, processes }) => Array<string>(processes).fill(node));
}

/** The one that the address names, or else the first. */
export function chosenRank(attempt: Attempt): number {
  const asked = Number(queryParam("rank"));
  return asked in nodesByRank(attempt) ? asked : 0;
}

/** The log of the attempt and the rank that the address names. */
export function Logs({ job }: { job: Job }) {
  const attempt = chosenAttempt(job.attempts);
  if (!attempt) {
    return job.endTime ? (
      <Empty title="There is no log">
        <p>The job ended before it started.</p>
      </Empty>
    ) : (
      <Empty title="No log yet">
        <p>It shows here once the job starts.</p>
        <a href={paths.jobs()}>See what else runs and waits</a>
      </Empty>
    );
  }
  const nodeOfRank = nodesByRank(attempt);
  const rank = chosenRank(attempt);
  return (
    <LogViewer address={{ id: job.id, attempt: attempt.number, rank }} live={!attempt.endTime}>
      <AttemptPicker attempts={job.attempts} />
      {nodeOfRank.length > 1 && (
        <select
          aria-label="Rank"
          value={rank}
          onChange={(event) => setQuery({ rank: event.currentTarget.value })}
        >
          {nodeOfRank.map((node, each) => (
            <option key={each} value={each}>
              Rank {each} on {withoutControls(node)}
            </option>
          ))}
        </select>
      )}
    </LogViewer>
  );
}
