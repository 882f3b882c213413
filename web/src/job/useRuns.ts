import { api, collect } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { type Live, useLive } from "../api/useLive";
import type { Job } from "../gen/muster/v1/job_pb";
import { nested, type NestedRun } from "./runTree";

const REFRESH_MS = 3000;

/** The runs that a job's script has started through MLflow. */
export function useRuns(job: Job): Live<NestedRun[]> {
  return useLive(
    async (signal) => {
      const replies = await collect(api.experiments.listRuns({ job: job.id }, { signal }));
      return nested(replies.flatMap(({ run }) => run ?? []));
    },
    [job.id],
    { refresh: hasEnded(job) ? "never" : REFRESH_MS },
  );
}
