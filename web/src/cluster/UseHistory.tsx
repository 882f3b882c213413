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
import { DEFAULT_PERIOD, fittingPeriod, hasOnlyCpus, PERIODS } from "./history";

const REFRESH_MS = 15_000;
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

/** Unless a period was `chosen`, it reads the one that fits the last day's use. */
async function readHistory(chosen: string | undefined, signal: AbortSignal) {
  async function read(period: string) {
    const seconds = BigInt(PERIODS.get(period) ?? 0);
    const history = await api.cluster.getUseHistory({ period: { seconds } }, { signal });
    return { period, history };
  }
  const first = await read(chosen ?? DEFAULT_PERIOD);
  const period = chosen ?? fittingPeriod(first.history);
  return period === first.period ? first : read(period);
}

interface UseHistoryProps {
  clusterGpus: number | undefined;
  /** A job runs now. */
  busy: boolean;
}

export function UseHistory({ clusterGpus, busy }: UseHistoryProps) {
  const chosen = PERIODS.has(queryParam("period")) ? queryParam("period") : undefined;
  const live = useLive((signal) => readHistory(chosen, signal), [chosen, busy], {
    refresh: REFRESH_MS,
    keepPrevious: true,
  });
  const period = chosen ?? live.data?.period ?? DEFAULT_PERIOD;
  const onlyCpus = live.data && hasOnlyCpus(live.data.history);
  const resource = (queryParam("use") || (onlyCpus && "cpus")) === "cpus" ? "cpus" : "gpus";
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
        {({ history }) => (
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
