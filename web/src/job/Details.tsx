import { type ComponentChildren, Fragment } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { useOnce } from "../api/useLive";
import { paths } from "../app/paths";
import type { Input, Job, JobSpec } from "../gen/muster/v1/job_pb";
import { Command } from "../ui/Command";
import { formatBytes, shellLine } from "../ui/format";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Ago, UserText } from "../ui/Text";
import { CONDITIONS, describeOptions, describeSweep } from "./options";
import { Pairs, Parameters } from "./Parameters";

/** A fact whose value is empty or false is left out. */
type Fact = [name: string, value: ComponentChildren];

export function Card({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="card">
      <Section title={title}>{children}</Section>
    </div>
  );
}

export function Facts({
  title,
  facts,
  children,
}: {
  title: string;
  facts: Fact[];
  children?: ComponentChildren;
}) {
  const present = facts.filter(([, value]) => value);
  if (present.length === 0) return null;
  return (
    <Card title={title}>
      <dl class="facts">
        {present.map(([name, value], index) => (
          <Fragment key={index}>
            <dt>
              <UserText wrap>{name}</UserText>
            </dt>
            <dd>{typeof value === "string" ? <UserText wrap>{value}</UserText> : value}</dd>
          </Fragment>
        ))}
      </dl>
      {children}
    </Card>
  );
}

export function JobLink({ id, tab }: { id: bigint; tab?: string }) {
  return <a href={paths.job(id, tab)}>job {String(id)}</a>;
}

function InputSource({ input }: { input: Input }) {
  const { dataset, version, job, jobPath, nodePath, bucketUrl, sizeBytes } = input;
  const size = sizeBytes > 0n && <span class="muted"> · {formatBytes(sizeBytes)}</span>;
  if (dataset) {
    return (
      <>
        <a href={paths.dataset(dataset, version)}>
          <UserText
            wrap
          >{`${dataset}, ${version ? `version ${version}` : "its newest version"}`}</UserText>
        </a>
        {bucketUrl && <UserText wrap>{` in ${bucketUrl}`}</UserText>}
        {size}
      </>
    );
  }
  if (job) {
    return (
      <>
        <UserText wrap>{jobPath || "the outputs"}</UserText> of <JobLink id={job} tab="outputs" />
      </>
    );
  }
  return nodePath ? (
    <UserText wrap>{`${nodePath} on the nodes`}</UserText>
  ) : (
    <>
      {bucketUrl ? <UserText wrap>{bucketUrl}</UserText> : "an uploaded folder"}
      {size}
    </>
  );
}

function PackageList({ id }: { id: bigint }) {
  const reply = useOnce((signal) => api.jobs.getJob({ id, withPackages: true }, { signal }), [id]);
  return (
    <Loaded live={reply}>
      {({ packages }) => (
        <div class="mono job-packages" tabIndex={0}>
          <UserText wrap>{packages.join("\n")}</UserText>
        </div>
      )}
    </Loaded>
  );
}

function Packages({ id }: { id: bigint }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>As they were at submission</summary>
      {open && <PackageList id={id} />}
    </details>
  );
}

function provenance({ id, attempts }: Job, spec: JobSpec): Fact[] {
  const { gitCommit, gitBranch, gitDirty, packagesDigest } = spec.provenance ?? {};
  return [
    ["Snapshot", spec.codeDigest && <Command>{`muster get ${id} --code`}</Command>],
    ["Runs in place, in", spec.inPlaceDirectory],
    ["Git commit", gitCommit && gitCommit + (gitDirty ? ", with changes" : "")],
    ["Git branch", gitBranch],
    ["Image", spec.image],
    ["Its digest", attempts.at(-1)?.tasks[0]?.imageDigest],
    ["Environment file", spec.condaFile],
    ["Pinned as in", spec.environmentFrom > 0n && <JobLink id={spec.environmentFrom} />],
    ["Python environment", spec.pythonEnvironment],
    ["PATH", spec.searchPath],
    ["Packages", packagesDigest && <Packages id={id} />],
    ["Resumed from", spec.resumeFrom > 0n && <JobLink id={spec.resumeFrom} />],
  ];
}

export function Options({ spec }: { spec: JobSpec }) {
  const dependencies = spec.after.map((after): Fact => [
    CONDITIONS[after.condition],
    <JobLink id={after.job} />,
  ]);
  return <Facts title="Options" facts={[...describeOptions(spec), ...dependencies]} />;
}

/** What a job asked for, and where its parts came from. */
export function Details({ job }: { job: Job }) {
  const { spec } = job;
  if (!spec) return null;
  const inputs = Object.entries(spec.inputs).map(([name, input]): Fact => [
    name,
    <InputSource input={input} />,
  ]);
  const checkpoints = job.checkpoints.toReversed().map((checkpoint): Fact => [
    checkpoint.name,
    <>
      {formatBytes(checkpoint.sizeBytes)}, <Ago time={checkpoint.storeTime} />, from{" "}
      {checkpoint.job === job.id ? (
        `attempt ${checkpoint.attempt}`
      ) : (
        <JobLink id={checkpoint.job} />
      )}
    </>,
  ]);
  return (
    <div class="job-details">
      <Card title="Command">
        <Command>{shellLine(spec.command)}</Command>
      </Card>
      <Options spec={spec} />
      {spec.sweep && <Facts title="Search" facts={describeSweep(spec.sweep)} />}
      {job.elements || job.schedule ? (
        <Facts title="Parameters" facts={Object.entries(spec.params)} />
      ) : (
        <Card title="Parameters">
          <Parameters job={job} />
        </Card>
      )}
      <Facts title="Inputs" facts={inputs} />
      <Facts title="Checkpoints" facts={checkpoints}>
        <Command>{`muster get ${job.id} --checkpoint`}</Command>
      </Facts>
      <Facts title="Code and software" facts={provenance(job, spec)} />
      {Object.keys(spec.env).length > 0 && (
        <Card title="Variables">
          <Pairs pairs={spec.env} />
        </Card>
      )}
    </div>
  );
}
