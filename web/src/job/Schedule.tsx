import { paths } from "../app/paths";
import type { Job } from "../gen/muster/v1/job_pb";
import { formatTime, sentence, toMillis } from "../ui/format";
import { Ago, UserText } from "../ui/Text";
import { Facts, JobLink } from "./Details";

/** When a schedule submits its jobs, and which it has submitted. */
export function Schedule({ job }: { job: Job }) {
  const { nextTime, lastJob = 0n, skipped = "" } = job.schedule ?? {};
  const { every = "", timeZone = "" } = job.spec ?? {};
  const next = nextTime && (
    <>
      {formatTime(toMillis(nextTime))}{" "}
      <span class="muted">
        (<Ago time={nextTime} />)
      </span>
    </>
  );
  const latest = (
    <>
      <JobLink id={lastJob} /> ·{" "}
      <a href={paths.jobs({ q: job.name, owner: job.owner })}>all jobs of this name</a>
    </>
  );
  return (
    <Facts
      title="Schedule"
      facts={[
        [
          "Every",
          <code>
            <UserText wrap>{every}</UserText>
          </code>,
        ],
        ["Time zone", timeZone || "UTC"],
        ["Next job", nextTime && job.held ? "None while it is held." : next],
        ["Latest job", lastJob > 0n ? latest : nextTime ? "None yet." : "None."],
        ["Last time", skipped && sentence(`it submitted no job, since ${skipped}`)],
      ]}
    />
  );
}
