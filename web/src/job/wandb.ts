import type { Job } from "../gen/muster/v1/job_pb";

const NOTE = "its W&B run is at ";

/** The job's script wrote this address, so only that of a web page becomes a link. */
export function wandbLink({ wandbUrl }: Pick<Job, "wandbUrl">): URL | undefined {
  const url = URL.parse(wandbUrl);
  return url && ["http:", "https:"].includes(url.protocol) ? url : undefined;
}

/** Whether a task's note, which may follow its node's name, is about the linked run. */
export function repeatsWandbLink(note: string, job: Pick<Job, "wandbUrl">): boolean {
  return note.endsWith(NOTE + job.wandbUrl) && wandbLink(job) !== undefined;
}
