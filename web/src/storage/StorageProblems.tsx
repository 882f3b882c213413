import { Fragment } from "preact";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { plural, sentence } from "../ui/format";
import { Notice } from "../ui/States";
import { UserText } from "../ui/Text";

/** Each reading asks every agent, and writes to the bucket. */
const REFRESH_MS = 30_000;
const MOST_JOBS_SHOWN = 10;

function JobsWithoutRoom({ ids }: { ids: readonly bigint[] }) {
  return (
    <Notice tone="bad">
      The scheduler's disk has no room for the files of {plural(ids.length, "job")}:{" "}
      {ids.slice(0, MOST_JOBS_SHOWN).map((id, index) => (
        <Fragment key={id}>
          {index > 0 && ", "}
          <a href={paths.job(id)}>job {String(id)}</a>
        </Fragment>
      ))}
      {ids.length > MOST_JOBS_SHOWN && " and others"}. The files wait on their nodes.{" "}
      <a href="/storage">See what takes the room</a>, and remove jobs or run <code>muster gc</code>.
    </Notice>
  );
}

function Inspected() {
  const { data } = useLive((signal) => api.cluster.inspect({}, { signal }), [], {
    refresh: REFRESH_MS,
  });
  if (!data) return null;
  return (
    <>
      {data.bucketProblem && (
        <Notice tone="bad">
          The cluster's files are in <UserText wrap>{data.bucketUrl}</UserText>, which the scheduler
          cannot use. {sentence(data.bucketProblem)}
        </Notice>
      )}
      {data.jobsWithoutRoom.length > 0 && <JobsWithoutRoom ids={data.jobsWithoutRoom} />}
    </>
  );
}

/** What keeps the scheduler from storing files. It tells only admins. */
export function StorageProblems() {
  return useCaller().admin ? <Inspected /> : null;
}
