import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import { queryParam } from "../app/router";
import { MetricCurves } from "../chart/MetricCurves";
import { Comparison } from "../experiments/Comparison";
import type { Job } from "../gen/muster/v1/job_pb";
import { describeFreed } from "../storage/storage";
import { useTitle } from "../ui/hooks";
import { Empty, Loaded, Notice } from "../ui/States";
import { Tabs } from "../ui/Tabs";
import { BestTrial } from "./BestTrial";
import { Details } from "./Details";
import { Explanation } from "./Explanation";
import { JobHeader } from "./JobHeader";
import { Logs } from "./Logs";
import { Outputs } from "./Outputs";
import { Overview } from "./Overview";
import { Resources } from "./Resources";
import { Restricted } from "./Restricted";
import { Results } from "./Results";
import { Runs } from "./Runs";
import { Schedule } from "./Schedule";
import { useReport } from "./useReport";
import { useRuns } from "./useRuns";
import "./JobPage.css";

/** The first has an empty key. */
type Tab = [key: string, label: string, content: ComponentChildren];

function TabbedJob({ job, tabs }: { job: Job; tabs: Tab[] }) {
  const [current = "", , content] =
    tabs.find(([key]) => key === queryParam("tab")) ?? tabs[0] ?? [];
  return (
    <>
      <Tabs
        label="Parts of the job"
        tabs={tabs.map(([key, label]) => ({ key, label, href: paths.job(job.id, key) }))}
        current={current}
      />
      {current === "" && <Explanation job={job} />}
      {content}
    </>
  );
}

function ArrayTabs({ job }: { job: Job }) {
  const sweep = job.spec?.sweep && job;
  const tabs: Tab[] = [
    ["", sweep ? "Trials" : "Elements", <Comparison ids={[job.id]} sweep={sweep} />],
    ["best", "Best trial", <BestTrial sweep={job} />],
    ["details", "Details", <Details job={job} />],
  ];
  const shown = tabs.filter(([key]) => key !== "best" || job.spec?.sweep?.metric);
  return <TabbedJob job={job} tabs={shown} />;
}

/** A schedule never runs, so it has no logs, metrics or files. */
function ScheduleTabs({ job }: { job: Job }) {
  const tabs: Tab[] = [
    ["", "Overview", <Schedule job={job} />],
    ["details", "Details", <Details job={job} />],
  ];
  return <TabbedJob job={job} tabs={tabs} />;
}

function NoReport() {
  return (
    <Empty title="There is no classifier's report">
      <p>
        A job of <code>muster train</code> leaves one when it has ended.
      </p>
    </Empty>
  );
}

function SingleTabs({ job }: { job: Job }) {
  const report = useReport(job);
  const runs = useRuns(job);
  const results = (
    <Loaded live={report}>
      {(data) => (data ? <Results id={job.id} report={data} /> : <NoReport />)}
    </Loaded>
  );
  const tabs: Tab[] = [
    ["", "Overview", <Overview job={job} />],
    ["logs", "Logs", <Logs job={job} />],
    [
      "metrics",
      "Metrics",
      <MetricCurves runs={[{ id: job.id, label: job.name, live: !hasEnded(job) }]} />,
    ],
    ["runs", "Runs", <Loaded live={runs}>{(data) => <Runs job={job} runs={data} />}</Loaded>],
    ["resources", "Resources", <Resources job={job} />],
    ["results", "Results", results],
    ["outputs", "Outputs", <Outputs job={job} />],
    ["details", "Details", <Details job={job} />],
  ];
  const empty = [!report.data && "results", !runs.data?.length && "runs"];
  const shown = tabs.filter(([key]) => !empty.includes(key) || key === queryParam("tab"));
  return <TabbedJob job={job} tabs={shown} />;
}

function Body({ job }: { job: Job }) {
  if (job.restricted) return <Restricted job={job} />;
  if (job.schedule) return <ScheduleTabs job={job} />;
  return job.elements ? <ArrayTabs job={job} /> : <SingleTabs job={job} />;
}

export function JobPage({ id }: { id: bigint }) {
  const reply = useLive((signal) => api.jobs.getJob({ id }, { signal }), [id]);
  const job = reply.data?.job;
  const [freed, setFreed] = useState<bigint>();
  useTitle(job ? `${job.name} #${id}` : `Job ${id}`);
  return (
    <Loaded live={reply}>
      {({ job }) =>
        job && (
          <>
            <JobHeader job={job} onChange={reply.reload} onRemoved={setFreed} />
            {freed !== undefined && <Notice>The job was removed. {describeFreed(freed)}</Notice>}
            {/* The key drops what the tabs had read of it. */}
            <Body key={freed} job={job} />
          </>
        )
      }
    </Loaded>
  );
}
