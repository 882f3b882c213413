import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { belongsTo, queueFor } from "../api/rights";
import { useOnce } from "../api/useLive";

/** What the form suggests. It works without any of it. */
export function useChoices() {
  const caller = useCaller();
  const page = { pageSize: 1000 };
  const queues = useOnce((signal) => api.sharing.listQueues(page, { signal }), []);
  const datasets = useOnce((signal) => api.data.listDatasets(page, { signal }), []);
  const recent = useOnce(
    (signal) => api.jobs.listJobs({ owner: caller.name, pageSize: 50 }, { signal }),
    [],
  );
  const jobs = recent.data?.jobs ?? [];
  const distinct = (texts: (string | undefined)[]) =>
    [...new Set(texts)].filter((text): text is string => Boolean(text));
  return {
    /** Until then the defaults for PATH and the queue are not known. */
    ready: caller.settled && (recent.data !== undefined || recent.error !== undefined),
    defaultQueue: queueFor(caller),
    recentJobs: jobs,
    lastWithPath: jobs.find((job) => job.spec?.searchPath),
    datasets: datasets.data?.datasets.map(({ name }) => name) ?? [],
    suggestions: {
      queue:
        queues.data?.queues.map(({ name }) => name).filter((name) => belongsTo(caller, name)) ?? [],
      experiment: distinct(jobs.map((job) => job.experiment)),
      image: distinct(jobs.map((job) => job.spec?.image)),
    },
  };
}
