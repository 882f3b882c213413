import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { MetricCurves } from "../chart/MetricCurves";
import { describeGoal } from "../experiments/goal";
import type { Job } from "../gen/muster/v1/job_pb";
import { StateBadge } from "../ui/Badge";
import { formatNumber } from "../ui/format";
import { Section } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { UserText } from "../ui/Text";
import { Outputs } from "./Outputs";
import { Parameters } from "./Parameters";
import { Results } from "./Results";
import { useReport } from "./useReport";

function Trial({ sweep, trial }: { sweep: Job; trial: Job }) {
  const report = useReport(trial).data;
  const goal = sweep.spec?.sweep;
  const value = sweep.elements?.bestValue;
  return (
    <>
      <div class="card">
        <Section
          title={
            <span class="row">
              <a href={paths.job(trial.id)}>
                Trial {trial.arrayIndex}, job {String(trial.id)}
              </a>
              <StateBadge job={trial} />
            </span>
          }
        >
          {goal && value !== undefined && (
            <p>
              <UserText wrap>
                {`${hasEnded(sweep) ? "It" : "So far it"} has ${describeGoal(goal)}: ${formatNumber(value)}.`}
              </UserText>
            </p>
          )}
          <Parameters job={trial} />
        </Section>
      </div>
      <Section title="Metrics">
        <MetricCurves
          runs={[{ id: trial.id, label: trial.name, live: !hasEnded(trial) }]}
          first={goal?.metric}
        />
      </Section>
      {report && (
        <Section title="Results">
          <Results id={trial.id} report={report} />
        </Section>
      )}
      <Section title="Outputs">
        <Outputs job={trial} />
      </Section>
    </>
  );
}

/** What the best trial of a sweep was given, reported and left. */
export function BestTrial({ sweep }: { sweep: Job }) {
  const id = sweep.elements?.bestId;
  const live = useLive(
    async (signal) => (id && (await api.jobs.getJob({ id }, { signal })).job) || null,
    [id],
  );
  return (
    <Loaded live={live}>
      {(trial) =>
        trial ? (
          <Trial key={String(trial.id)} sweep={sweep} trial={trial} />
        ) : (
          <Empty title={hasEnded(sweep) ? "No trial is the best" : "No trial is the best yet"}>
            <p>The best is chosen among the trials that have reported the sweep's goal.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}
