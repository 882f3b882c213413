import { useMemo } from "preact/hooks";
import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import { queryParam, setQuery } from "../app/router";
import { Chart } from "../chart/Chart";
import type { GetUseHistoryResponse } from "../gen/muster/v1/cluster_service_pb";
import { formatCount, toMillis, toSeconds } from "../ui/format";
import { Section } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Segmented } from "../ui/Tabs";

const REFRESH_MS = 15_000;
const HOUR = 3600n;
const PERIODS = new Map([
  ["1h", HOUR],
  ["1d", 24n * HOUR],
  ["7d", 7n * 24n * HOUR],
  ["30d", 30n * 24n * HOUR],
]);
const DEFAULT_PERIOD = "1d";
const RESOURCES = [
  ["gpus", "GPUs"],
  ["cpus", "CPUs"],
] as const;

interface UseChartProps {
  history: GetUseHistoryResponse;
  resource: "gpus" | "cpus";
  capacity: number | undefined;
}

function UseChart({ history, resource, capacity }: UseChartProps) {
  const series = useMemo(() => {
    const start = history.startTime ? toMillis(history.startTime) / 1000 : 0;
    const stretch = history.stretch ? toSeconds(history.stretch) : 0;
    return history.queues.map((use) => ({
      label: use.queue,
      x: use[resource].map((_, index) => start + (index + 0.5) * stretch),
      y: use[resource],
    }));
  }, [history, resource]);
  if (series.length === 0) {
    return (
      <Empty title="No job ran in this period">
        <p>
          Choose a longer one, or <a href="/submit">submit a job</a>.
        </p>
      </Empty>
    );
  }
  return (
    <div class="card">
      <Chart
        label={`${resource === "gpus" ? "GPUs" : "CPUs"} in use, by queue`}
        kind="stacked"
        series={series}
        height={170}
        formatY={formatCount}
        yMax={capacity}
        xTime
        legend
      />
    </div>
  );
}

export function UseHistory({ clusterGpus }: { clusterGpus: number | undefined }) {
  const period = PERIODS.has(queryParam("period")) ? queryParam("period") : DEFAULT_PERIOD;
  const resource =
    (queryParam("use") || (clusterGpus === 0 && "cpus")) === "cpus" ? "cpus" : "gpus";
  const live = useLive(
    (signal) => api.cluster.getUseHistory({ period: { seconds: PERIODS.get(period) } }, { signal }),
    [period],
    { refresh: REFRESH_MS, keepPrevious: true },
  );
  return (
    <Section
      title="Use over time"
      actions={
        <>
          <Segmented
            label="Resource"
            options={RESOURCES}
            value={resource}
            onChange={(use) => setQuery({ use })}
          />
          <Segmented
            label="Period"
            options={Array.from(PERIODS.keys(), (word) => [word, word] as const)}
            value={period}
            onChange={(word) => setQuery({ period: word })}
          />
        </>
      }
    >
      <Loaded live={live}>
        {(history) => (
          <UseChart
            history={history}
            resource={resource}
            capacity={resource === "gpus" ? clusterGpus : undefined}
          />
        )}
      </Loaded>
    </Section>
  );
}
