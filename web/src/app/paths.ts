// The addresses of the views.

function named(view: string, name: string): string {
  // A browser resolves these two within a path, however they are encoded.
  if (name === "." || name === "..") return `/${view}?name=${name}`;
  return `/${view}/${encodeURIComponent(name)}`;
}

/** `path` with these parameters set, or removed where they are empty. */
export function withQuery(path: string, changes: Record<string, string | undefined>): string {
  const url = new URL(path.replace(/^\/+/, "/"), "http://muster");
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search.replaceAll("%2C", ",");
}

export const paths = {
  jobs: (filters: Record<string, string> = {}) => withQuery("/jobs", filters),
  job: (id: bigint | number, tab = "") => withQuery(`/jobs/${id}`, { tab }),
  experiment: (name: string) => named("experiments", name),
  compare: (ids: readonly bigint[]) => `/compare?ids=${ids.join(",")}`,
  diff: (a: bigint, b: bigint) => `/diff?a=${a}&b=${b}`,
  dataset: (name: string, version?: number) =>
    withQuery(named("data", name), { version: version ? String(version) : undefined }),
};

/** A job's id, if the text is one. */
export function parseJobId(text: string): bigint | undefined {
  return /^[1-9]\d{0,17}$/.test(text) ? BigInt(text) : undefined;
}
