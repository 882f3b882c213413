import type { GetUseHistoryResponse } from "../gen/muster/v1/cluster_service_pb";
import { toSeconds } from "../ui/format";

export const PERIODS = new Map([
  ["15m", 900],
  ["1h", 3600],
  ["1d", 86_400],
  ["7d", 7 * 86_400],
  ["30d", 30 * 86_400],
]);
export const DEFAULT_PERIOD = "1d";

/** The shortest period that has all of this use. A new cluster's is too thin to see in a day. */
export function fittingPeriod({ queues, stretch }: GetUseHistoryResponse): string {
  if (queues.length === 0 || !stretch) return DEFAULT_PERIOD;
  const stretches = queues.map(({ cpus, gpus }) => {
    const first = cpus.findIndex((held, index) => held > 0 || gpus[index]);
    return first < 0 ? 0 : cpus.length - first;
  });
  const age = Math.max(...stretches) * toSeconds(stretch);
  return [...PERIODS].find(([, seconds]) => seconds >= age)?.[0] ?? DEFAULT_PERIOD;
}

export function hasOnlyCpus({ queues }: GetUseHistoryResponse): boolean {
  return queues.length > 0 && queues.every(({ gpus }) => gpus.every((held) => held === 0));
}
