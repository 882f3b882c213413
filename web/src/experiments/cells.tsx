import type { MetricSummary } from "../gen/muster/v1/experiment_service_pb";
import { formatNumber } from "../ui/format";

export const MISSING = <span class="muted">–</span>;

export function Value({ value }: { value: number | undefined }) {
  return value === undefined ? MISSING : <span title={String(value)}>{formatNumber(value)}</span>;
}

/** A metric's last value, and its best if that is known and was another. */
export function LastAndBest({ summary }: { summary: MetricSummary | undefined }) {
  return (
    <>
      <Value value={summary?.last} />
      {summary?.best !== undefined && summary.best !== summary.last && (
        <small class="muted">
          {" "}
          best <Value value={summary.best} />
        </small>
      )}
    </>
  );
}
