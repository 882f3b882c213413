import { clone, create } from "@bufbuild/protobuf";
import { type Job, type JobSpec, JobSpecSchema, Reason } from "../gen/muster/v1/job_pb";

/**
 * A copy of a job's spec, less what was true of that submission alone. These are the rules of
 * `muster rerun`. With the name of one of its checkpoints, the new job starts from that, and with
 * an empty name from the job's saved files.
 */
export function rerunSpec(job: Job, checkpoint?: string): JobSpec {
  const spec = clone(JobSpecSchema, job.spec ?? create(JobSpecSchema));
  if (job.timeLimitIsDefault) spec.timeLimit = undefined;
  spec.hold = false;
  spec.beginTime = undefined;
  spec.resumeFrom = checkpoint === undefined ? 0n : job.id;
  spec.resumeCheckpoint = checkpoint ?? "";
  if (checkpoint !== undefined) spec.startOver = false;
  if (job.trial) spec.array = "";
  else if (job.arrayIndex !== undefined) spec.array = String(job.arrayIndex);
  if (job.reasonCode === Reason.DEPENDENCY_UNMET) spec.after = [];
  return spec;
}
