import { closedToYou } from "../api/rights";
import type { Job } from "../gen/muster/v1/job_pb";
import { sentence } from "../ui/format";
import { Notice } from "../ui/States";
import { UserText } from "../ui/Text";
import { Card, Options } from "./Details";
import { Schedule } from "./Schedule";
import { Timeline } from "./Timeline";

/** What everyone may see of a job. It makes no call, since each would be refused. */
export function Restricted({ job }: { job: Job }) {
  return (
    <>
      <Notice>{closedToYou(job)}</Notice>
      {job.reason && (
        <p>
          <UserText wrap>{sentence(job.reason)}</UserText>
        </p>
      )}
      <div class="job-details">
        {job.spec && <Options spec={job.spec} />}
        {job.schedule && <Schedule job={job} />}
        {!job.elements && !job.schedule && (
          <Card title="Timeline">
            <Timeline job={job} />
          </Card>
        )}
      </div>
    </>
  );
}
