import type { Run } from "./runs";

/** As many as the palette has colours. */
export const MAX_CURVES = 10;
const CURVES_AT_FIRST = 5;
const FREE = "-";

/** The runs whose curves are drawn. */
export interface Overlay {
  /** By id: its place in the palette. */
  colors: Map<bigint, number>;
  /** The address's `runs` with this one added or removed. */
  toggled(id: bigint): string;
}

/**
 * `param` has an id or a dash for each colour, so that taking one run out leaves the others as
 * they were. Empty is the first few of `ranked`.
 */
export function overlayOf(param: string, ranked: readonly Run[]): Overlay {
  const ids = new Map(ranked.map(({ job }) => [String(job.id), job.id]));
  // By id, so that running jobs keep their colours while they overtake each other.
  const leaders = ranked
    .slice(0, CURVES_AT_FIRST)
    .map(({ job }) => job.id)
    .sort((a, b) => Number(a - b));
  const places = param ? param.split(",", MAX_CURVES).map((id) => ids.get(id)) : leaders;
  return {
    colors: new Map(places.flatMap((id, place) => (id === undefined ? [] : [[id, place]]))),
    toggled(id) {
      const next = places.map((each) => (each === id ? undefined : each));
      const free = next.indexOf(undefined);
      if (!places.includes(id)) next[free < 0 ? next.length : free] = id;
      return next.map((each) => each ?? FREE).join(",");
    },
  };
}
