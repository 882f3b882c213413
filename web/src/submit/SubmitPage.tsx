import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatBytes, plural, withoutControls } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { Notice } from "../ui/States";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { CodeGroup } from "./CodeGroup";
import { Group } from "./controls";
import { InputsGroup } from "./InputsGroup";
import { type JobForm, valueOf } from "./jobForm";
import type { Options } from "./OptionField";
import { MoreOptions, RunGroup } from "./OptionGroups";
import { OriginGroup } from "./OriginGroup";
import { SecretsGroup } from "./SecretsGroup";
import { FormError } from "./submitJobs";
import type { Progress } from "./upload";
import { useChoices } from "./useChoices";
import { useForm } from "./useForm";
import { useSubmit } from "./useSubmit";
import "./SubmitPage.css";

function Sending({ progress, onStop }: { progress: Progress; onStop: () => void }) {
  const { step, bytes, totalBytes } = progress;
  return (
    <>
      <button type="button" class="button" onClick={onStop}>
        Stop
      </button>
      {totalBytes > 0 && <progress aria-label={step} value={bytes} max={totalBytes} />}
      <span class="muted num">
        {step}
        {totalBytes > 0 ? `: ${formatBytes(bytes)} of ${formatBytes(totalBytes)}` : "…"}
      </span>
    </>
  );
}

function submitLabel(jobs: readonly JobForm[]): string {
  if (jobs.length > 1) return `Submit ${plural(jobs.length, "job")}`;
  if (jobs[0] && valueOf(jobs[0], "every").trim()) return "Submit a schedule";
  const sweep = jobs[0]?.base.sweep;
  return sweep ? `Submit a sweep of ${plural(sweep.maxTrials, "trial")}` : "Submit";
}

export function SubmitPage() {
  useTitle("New job");
  const { jobs, setJobs, code, setCode, typedPath, setTypedPath, origin, setOrigin, filling } =
    useForm();
  const choices = useChoices();
  const submit = useSubmit();
  const [chosenStep, setStep] = useState(0);
  const [pointedOut, pointOut] = useState<FormError>();
  const element = useRef<HTMLFormElement>(null);

  const step = chosenStep < jobs.length ? chosenStep : 0;
  const form = jobs[step]!;
  const change = (changes: Partial<JobForm>) =>
    setJobs((all) => all.map((each, index) => (index === step ? { ...each, ...changes } : each)));

  // What was wrong with the form says nothing of what has filled it since.
  useLayoutEffect(submit.forgetAll, [filling.data]);
  const refusal = submit.failure instanceof FormError ? submit.failure : undefined;
  const problems = refusal?.index === step ? refusal.problems : {};
  useLayoutEffect(() => {
    if (!refusal || submit.progress) return;
    setStep(refusal.index);
    const { corrected, index } = refusal;
    if (corrected) setJobs((all) => all.with(index, corrected));
    pointOut(refusal);
  }, [submit.progress]);
  // Once that step is rendered, but before the paint: later, it would take the focus from the user.
  useLayoutEffect(() => {
    if (!pointedOut) return;
    element.current?.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
    element.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [pointedOut]);

  const pathJob =
    origin?.kind === "job" ? { id: origin.id, spec: form.base } : choices.lastWithPath;
  const searchPath = typedPath ?? pathJob?.spec?.searchPath ?? "";
  const recentJobs = choices.recentJobs.map(({ id, name }) => [String(id), name] as const);
  const { defaultQueue } = choices;
  const options: Options = {
    form,
    problems,
    suggestions: choices.suggestions,
    defaultQueue,
    onChange(changes, ...places) {
      submit.forget(...places);
      change(changes);
    },
  };
  const canSubmit = filling.data !== undefined && choices.ready;

  return (
    <form
      ref={element}
      class="submit-form"
      onSubmit={(event) => {
        event.preventDefault();
        if (canSubmit) void submit.run({ jobs, code, searchPath, defaultQueue });
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
          event.currentTarget.requestSubmit();
        }
      }}
    >
      <PageHeader title="New job" />
      <div class="card">
        <OriginGroup
          origin={origin}
          onChange={setOrigin}
          filling={filling}
          folder={code.folder}
          recentJobs={recentJobs}
        />
        {jobs.length > 1 && (
          <Group title="Pipeline">
            <Segmented
              label="Job of the pipeline"
              options={jobs.map((job, index) => [
                index,
                <UserText>{valueOf(job, "name")}</UserText>,
              ])}
              value={step}
              onChange={setStep}
            />
            <small class="muted">
              All are submitted, or none. Below is the one that is chosen.
            </small>
          </Group>
        )}
        <CodeGroup
          code={code}
          onChange={(next) => {
            submit.forget("code");
            setCode(next);
          }}
          form={form}
          jobs={jobs}
          problem={refusal?.problems.code}
          recentJobs={recentJobs}
        />
        <RunGroup options={options}>
          {!searchPath
            ? "Programs such as python are the node's own, unless you give a PATH under More options."
            : typedPath === undefined &&
              `Programs such as python come from the PATH of job ${pathJob?.id}.`}
        </RunGroup>
        <InputsGroup options={options} datasets={choices.datasets} />
        <SecretsGroup options={options} />
        <MoreOptions options={options} searchPath={searchPath} onSearchPath={setTypedPath} />
        <footer>
          {typeof submit.failure === "string" && (
            <Notice tone="bad">{withoutControls(submit.failure)}</Notice>
          )}
          <div class="row">
            <button
              type="submit"
              class="button primary"
              disabled={!canSubmit}
              aria-busy={submit.progress !== undefined}
            >
              {submitLabel(jobs)}
            </button>
            {submit.progress && <Sending progress={submit.progress} onStop={submit.stop} />}
            {filling.error !== undefined && (
              <span class="muted">First mend or remove what the form is filled from.</span>
            )}
          </div>
        </footer>
      </div>
    </form>
  );
}
