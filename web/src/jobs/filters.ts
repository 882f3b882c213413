import { parseJobId } from "../app/paths";
import { JobState } from "../gen/muster/v1/job_pb";
import { splitTags } from "../job/labels";

/** The parameters of the address that narrow the list. */
export const FILTERS = ["q", "state", "queue", "owner", "experiment", "array", "tag"] as const;

export type Filters = Record<(typeof FILTERS)[number], string>;

const ON_NODES = [JobState.STARTING, JobState.RUNNING, JobState.STOPPING];
const STATES = new Map([
  ["active", [JobState.QUEUED, ...ON_NODES]],
  ["queued", [JobState.QUEUED]],
  ["running", ON_NODES],
  ["succeeded", [JobState.SUCCEEDED]],
  ["failed", [JobState.FAILED]],
  ["cancelled", [JobState.CANCELLED]],
]);

export const STATE_WORDS = [...STATES.keys()];

/** The fields of a ListJobsRequest. `state` and `tag` may have several words, with commas between. */
export function toRequest({ q, state, queue, owner, experiment, array, tag }: Filters) {
  const states = state.split(",").flatMap((word) => STATES.get(word.toLowerCase()) ?? []);
  return {
    search: q.trim(),
    states: [...new Set(states)],
    queue,
    owner,
    experiment,
    array: parseJobId(array),
    tags: splitTags(tag),
  };
}
