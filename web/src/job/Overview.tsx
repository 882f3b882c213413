import { hasEnded } from "../api/jobState";
import { LeadingCurves } from "../chart/MetricCurves";
import { type Job, JobState } from "../gen/muster/v1/job_pb";
import { Command } from "../ui/Command";
import { shellLine } from "../ui/format";
import { Section } from "../ui/Page";
import { Logs } from "./Logs";
import { Parameters } from "./Parameters";
import { IdleGpus } from "./Resources";
import { Stacks } from "./Stacks";
import { Timeline } from "./Timeline";

export function Overview({ job }: { job: Job }) {
  const failed = job.state === JobState.FAILED;
  return (
    <div class={failed ? "job-overview failed" : "job-overview"}>
      <div class="stack">
        <Stacks key={`stacks-${job.id}`} job={job} />
        {failed && <Logs key="log" job={job} />}
        <IdleGpus job={job} />
        <LeadingCurves run={{ id: job.id, label: job.name, live: !hasEnded(job) }} count={2} />
        {!failed && <Logs key="log" job={job} />}
      </div>
      <aside class="card stack">
        <Section title="Timeline">
          <Timeline job={job} />
        </Section>
        <Section title="Command">
          <Command>{shellLine(job.spec?.command ?? [])}</Command>
        </Section>
        <Section title="Parameters">
          <Parameters job={job} />
        </Section>
      </aside>
    </div>
  );
}
