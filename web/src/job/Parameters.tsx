import { Fragment } from "preact";
import { api, collect } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { paramText } from "../experiments/runs";
import type { Job } from "../gen/muster/v1/job_pb";
import { UserText } from "../ui/Text";

const REFRESH_MS = 3000;

/** Names and values that a user wrote, in order of name. */
export function Pairs({ pairs }: { pairs: Record<string, string> }) {
  return (
    <dl class="facts">
      {Object.keys(pairs)
        .sort()
        .map((name) => (
          <Fragment key={name}>
            <dt>
              <UserText wrap>{name}</UserText>
            </dt>
            <dd class="mono">
              <UserText wrap>{pairs[name] ?? ""}</UserText>
            </dd>
          </Fragment>
        ))}
    </dl>
  );
}

/** Those that a job was given, and those that it reported. */
export function Parameters({ job }: { job: Job }) {
  const { data = job.spec?.params ?? {} } = useLive(
    async (signal) => {
      // No metric has an empty name, so this brings no points.
      const parts = await collect(
        api.jobs.readMetrics({ id: job.id, names: [""], maxPoints: 5 }, { signal }),
      );
      const entries = parts.flatMap(({ params }) => Object.entries(params));
      return Object.fromEntries(entries.map(([name, json]) => [name, paramText(json)]));
    },
    [job.id],
    { refresh: hasEnded(job) ? "never" : REFRESH_MS },
  );
  if (Object.keys(data).length > 0) return <Pairs pairs={data} />;
  return (
    <p class="muted">
      None. Give them with <code>--param</code>, or report them with <code>muster.log()</code>.
    </p>
  );
}
