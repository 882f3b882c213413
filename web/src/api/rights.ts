// The scheduler enforces these. The page knows them so as to offer only what will work.
import type { Job } from "../gen/muster/v1/job_pb";
import type { User } from "../gen/muster/v1/sharing_service_pb";

export type Rights = Pick<User, "name" | "admin" | "queues">;

export function mayChange(user: Rights, job: Pick<Job, "owner">): boolean {
  return user.admin || user.name === job.owner;
}

export function belongsTo(user: Rights, queue: string): boolean {
  return user.admin || user.queues.includes(queue);
}

export function closedToYou({ id, spec }: Job): string {
  const readers = spec?.private ? "its owner and admins" : `members of the queue ${spec?.queue}`;
  return `The command, logs and files of job ${id} are open only to ${readers}.`;
}

/** `wanted` if the user may submit to it, and else one that they may. */
export function queueFor(user: Rights, wanted = "default"): string {
  return [wanted, "default", ...user.queues].find((queue) => belongsTo(user, queue)) ?? wanted;
}
