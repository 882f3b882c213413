import { useState } from "preact/hooks";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { hasEnded, runTime } from "../api/jobState";
import { mayChange } from "../api/rights";
import { paths } from "../app/paths";
import { type Job, JobState, Reason } from "../gen/muster/v1/job_pb";
import { RemoveDialog } from "../storage/RemoveDialog";
import { Badge, ElementsBar, StateBadge } from "../ui/Badge";
import { ConfirmDialog } from "../ui/Dialog";
import { formatDuration, plural, toSeconds } from "../ui/format";
import { useAction, useNow } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { PageHeader } from "../ui/Page";
import { Notice } from "../ui/States";
import { Tag } from "../ui/Tag";
import { Ago, UserText } from "../ui/Text";
import { describeCost } from "./cost";
import { describeGpuCount, isElastic } from "./gpus";
import { LabelsDialog } from "./LabelsDialog";
import { RerunDialog } from "./RerunDialog";
import { wandbLink } from "./wandb";

function RunTime({ job }: { job: Job }) {
  const total = runTime(job, useNow());
  if (!total) return null;
  return <li class="num">{hasEnded(job) ? `ran for ${total}` : `${total} so far`}</li>;
}

function Byline({ job }: { job: Job }) {
  const { gpus = 0, queue = "", scheduledBy = 0n } = job.spec ?? {};
  const size = isElastic(job) ? `${describeGpuCount(job)} GPUs` : plural(gpus, "GPU");
  const best = job.elements?.bestId;
  const cost = describeCost(job);
  const wandb = wandbLink(job);
  return (
    <ul class="job-byline">
      <li>
        submitted <Ago time={job.submitTime} /> by <UserText>{job.owner}</UserText>
      </li>
      <RunTime job={job} />
      {gpus > 0 && <li>{size + (job.elements || job.schedule ? " each" : "")}</li>}
      {cost && <li class="num">{cost}</li>}
      <li>
        queue{" "}
        <a href={paths.jobs({ queue })}>
          <UserText>{queue}</UserText>
        </a>
      </li>
      {job.experiment && (
        <li>
          experiment{" "}
          <a href={paths.experiment(job.experiment)}>
            <UserText>{job.experiment}</UserText>
          </a>
        </li>
      )}
      {job.arrayId !== undefined && (
        <li>
          {job.trial ? "trial" : "element"} {job.arrayIndex} of{" "}
          <a href={paths.job(job.arrayId)}>job {String(job.arrayId)}</a>
        </li>
      )}
      {best !== undefined && (
        <li>
          best is <a href={paths.job(best)}>job {String(best)}</a>
        </li>
      )}
      {scheduledBy > 0n && (
        <li>
          from <a href={paths.job(scheduledBy)}>schedule {String(scheduledBy)}</a>
        </li>
      )}
      {wandb && (
        <li>
          <a href={wandb.href} target="_blank" rel="noopener noreferrer">
            W&B run
          </a>{" "}
          at <UserText>{wandb.host}</UserText>
        </li>
      )}
    </ul>
  );
}

function TagsAndNote({ job }: { job: Job }) {
  const { tags = [], note = "" } = job.spec ?? {};
  return (
    <>
      {tags.length > 0 && (
        <div class="job-header-tags" role="group" aria-label="Tags of the job">
          {tags.map((tag) => (
            <Tag key={tag} tag={tag} href={paths.jobs({ tag })} />
          ))}
        </div>
      )}
      {note && (
        <p class="job-note">
          <UserText wrap>{note}</UserText>
        </p>
      )}
    </>
  );
}

function describeCancelling(job: Job, stopping: string): string {
  if (job.schedule) return "It will submit no more jobs. Those that it has submitted carry on.";
  const elements = job.elements ? "This cancels all its elements that have not ended. " : "";
  const queued = job.state === JobState.QUEUED;
  return elements + (queued ? "It will not start." : `${stopping} Logs and outputs are kept.`);
}

interface HeaderProps {
  job: Job;
  /** Follows each change of its state that was made here. */
  onChange: () => void;
  onRemoved: (freedBytes: bigint) => void;
}

/** A job's name and state, and what can be done to it. */
export function JobHeader({ job, onChange, onRemoved }: HeaderProps) {
  const { id } = job;
  const [dialog, setDialog] = useState<"cancel" | "hold" | "labels" | "remove" | "rerun">();
  const close = () => setDialog(undefined);
  const pausing = job.reasonCode === Reason.WAITING_TO_RETRY;
  const releases = job.held || pausing;
  const toggleHold = useAction(() =>
    (releases ? api.jobs.releaseJob({ id }) : api.jobs.holdJob({ id })).then(onChange),
  );
  const holdStops = !releases && !job.elements && job.state !== JobState.QUEUED;
  const repeatable = !job.spec?.interactive && !job.restricted;
  const allowed = mayChange(useCaller(), job);
  const changeable = allowed && !hasEnded(job);
  const grace = formatDuration(job.spec?.grace ? toSeconds(job.spec.grace) : 0);
  const stopping = `Processes that run get SIGTERM, and SIGKILL ${grace} later.`;

  const actions = (
    <>
      {repeatable && (
        <>
          <button type="button" class="button" onClick={() => setDialog("rerun")}>
            <Icon name="rerun" /> {job.schedule ? "Run now" : "Rerun"}
          </button>
          <a class="button" href={`/submit?from=${id}`}>
            Edit and submit
          </a>
        </>
      )}
      {changeable && (repeatable || !holdStops) && (
        <button
          type="button"
          class="button"
          aria-busy={toggleHold.busy}
          onClick={holdStops ? () => setDialog("hold") : toggleHold.run}
        >
          {job.held ? "Release" : pausing ? "Retry now" : "Hold"}
        </button>
      )}
      {changeable && (
        <button type="button" class="button danger" onClick={() => setDialog("cancel")}>
          Cancel
        </button>
      )}
      {allowed && hasEnded(job) && (
        <button type="button" class="button danger" onClick={() => setDialog("remove")}>
          Remove
        </button>
      )}
    </>
  );

  return (
    <div class="job-header">
      <PageHeader title={<UserText>{job.name}</UserText>} actions={actions}>
        <span class="job-id muted num">#{String(id)}</span>
        <StateBadge job={job} />
        {job.spec?.private && <Badge>Private</Badge>}
        {job.spec?.pin && <Badge>Pinned</Badge>}
        {job.elements && !job.schedule && <ElementsBar elements={job.elements} />}
        {allowed && (
          <IconButton
            icon="edit"
            label="Edit name, tags, note and pin"
            onClick={() => setDialog("labels")}
          />
        )}
      </PageHeader>
      <Byline job={job} />
      <TagsAndNote job={job} />
      {toggleHold.error && <Notice tone="bad">{toggleHold.error}</Notice>}
      {dialog === "labels" && <LabelsDialog job={job} onChange={onChange} onClose={close} />}
      {dialog === "rerun" && <RerunDialog job={job} onClose={close} />}
      {dialog === "remove" && <RemoveDialog ids={[id]} onRemoved={onRemoved} onClose={close} />}
      {dialog === "cancel" && (
        <ConfirmDialog
          title={`Cancel job ${id}?`}
          action="Cancel the job"
          onConfirm={() => api.jobs.cancelJob({ id }).then(onChange)}
          onClose={close}
        >
          {describeCancelling(job, stopping)}
        </ConfirmDialog>
      )}
      {dialog === "hold" && (
        <ConfirmDialog
          title={`Hold job ${id}?`}
          action="Stop and hold"
          onConfirm={() => api.jobs.holdJob({ id, stop: true }).then(onChange)}
          onClose={close}
        >
          {stopping} Once released, the job starts again, with its saved files.
        </ConfirmDialog>
      )}
    </div>
  );
}
