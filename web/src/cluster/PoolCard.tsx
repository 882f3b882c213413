import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { type Pool, PoolMachine_State } from "../gen/muster/v1/pool_service_pb";
import { Badge } from "../ui/Badge";
import { formatCount, formatDuration, formatPrice, formatTime, toMillis } from "../ui/format";
import { useNow } from "../ui/hooks";
import { Notice } from "../ui/States";
import { UserText } from "../ui/Text";
import { idleTimeOf, machinesIn, shapeOf, statusOf } from "./pools";
import "./NodeCard.css";

const PASSING_STATES = [
  ["Starting", PoolMachine_State.STARTING],
  ["Draining", PoolMachine_State.DRAINING],
  ["Deleting", PoolMachine_State.DELETING],
] as const;
const MOST_MACHINES_NAMED = 6;

function Machines({ label, names }: { label: string; names: readonly string[] }) {
  if (names.length === 0) return null;
  const unnamed = names.length - MOST_MACHINES_NAMED;
  const more = unnamed > 0 ? ` and ${formatCount(unnamed)} more` : "";
  return (
    <>
      <dt>{label}</dt>
      <dd>
        <UserText wrap>{names.slice(0, MOST_MACHINES_NAMED).join(", ") + more}</UserText>
      </dd>
    </>
  );
}

function Retry({ time }: { time: Timestamp }) {
  const millis = toMillis(time);
  const seconds = Math.ceil((millis - useNow()) / 1000);
  return (
    <p class="muted num">
      It may try again {seconds > 0 ? `in ${formatDuration(seconds)}, at` : "since"}{" "}
      {formatTime(millis)}.
    </p>
  );
}

export function PoolCard({ pool }: { pool: Pool }) {
  const [status, tone] = statusOf(pool);
  const labels = Object.entries(pool.labels).map(([key, value]) => `${key}=${value}`);
  return (
    <article class="card node" aria-label={`Pool ${pool.name}`}>
      <header>
        <h3>
          <UserText>{pool.name}</UserText>
        </h3>
        <Badge tone={tone}>{status}</Badge>
        <small class="muted">
          <UserText wrap>{[shapeOf(pool), ...labels.sort()].join(" · ")}</UserText>
        </small>
      </header>
      <dl class="facts num">
        <dt>Nodes</dt>
        <dd>
          {formatCount(pool.nodes)}{" "}
          <span class="muted">
            (min {formatCount(pool.minNodes)}, max {formatCount(pool.maxNodes)})
          </span>
        </dd>
        {PASSING_STATES.map(([label, state]) => (
          <Machines
            key={label}
            label={label}
            names={machinesIn(pool, state).map(({ name }) => name)}
          />
        ))}
        {pool.price > 0 && (
          <>
            <dt>Price</dt>
            <dd>{formatPrice(pool.price)} a node and hour</dd>
          </>
        )}
        <dt>Idle nodes</dt>
        <dd>deleted after {idleTimeOf(pool)}</dd>
      </dl>
      {pool.error && (
        <Notice tone="bad">
          <div class="mono pool-error" tabIndex={0}>
            <UserText wrap>{pool.error}</UserText>
          </div>
        </Notice>
      )}
      {pool.retryTime && <Retry time={pool.retryTime} />}
    </article>
  );
}
