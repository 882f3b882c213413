// What can be changed of any job, even one that has ended.
import type { Job } from "../gen/muster/v1/job_pb";

/** As they are typed. The keys are the names of JobSpec's fields. */
export interface Labels {
  name: string;
  tags: string;
  note: string;
  pin: boolean;
}

export function labelsOf({ name, spec }: Job): Labels {
  const { tags = [], note = "", pin = false } = spec ?? {};
  return { name, tags: tags.join(", "), note, pin };
}

export const splitTags = (text: string) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

/** For UpdateJob. It names only what was edited, so that another's change to the rest stays. */
export function changeOfLabels(before: Labels, after: Labels) {
  const paths = (Object.keys(after) as (keyof Labels)[]).filter(
    (key) => after[key] !== before[key],
  );
  return { spec: { ...after, tags: splitTags(after.tags) }, updateMask: { paths } };
}
