import { useMemo, useState } from "preact/hooks";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { hasEnded } from "../api/jobState";
import { queueFor } from "../api/rights";
import { useOnce } from "../api/useLive";
import { paths } from "../app/paths";
import { navigate } from "../app/router";
import type { Job } from "../gen/muster/v1/job_pb";
import { Command } from "../ui/Command";
import { ConfirmDialog } from "../ui/Dialog";
import { plural, shellLine, withoutControls } from "../ui/format";
import { Field } from "../ui/Page";
import { UserText } from "../ui/Text";

/** No checkpoint has this name, since it is no path in their folder. */
const SAVED_FILES = "/";

export function RerunDialog({ job, onClose }: { job: Job; onClose: () => void }) {
  const [checkpoint, setCheckpoint] = useState("");
  const caller = useCaller();
  const oldQueue = job.spec?.queue;
  const draft = (signal?: AbortSignal) =>
    api.jobs.draftJob(
      {
        rerunOf: job.id,
        resume: checkpoint !== "",
        checkpoint: checkpoint === SAVED_FILES ? "" : checkpoint,
      },
      { signal },
    );
  const {
    secrets = [],
    ownSecretsFrom,
    ownSecretNames = [],
  } = useOnce(draft, [job.id]).data?.spec ?? {};
  const queue = queueFor(caller, oldQueue);
  // A second try after a lost answer must not make a second job.
  const requestId = useMemo(
    () => crypto.getRandomValues(new Uint32Array(4)).join("-"),
    [checkpoint],
  );
  async function submit() {
    const spec = { ...(await draft()).spec!, queue };
    const reply = await api.jobs.submitJob({ spec, requestId });
    if (reply.job) navigate(paths.job(reply.job.id));
  }
  const what = job.elements ? plural(job.elements.size, "new job") : "a new job";
  return (
    <ConfirmDialog
      harmless
      action={job.schedule ? "Run now" : checkpoint ? "Resume" : "Rerun"}
      onConfirm={submit}
      title={job.schedule ? `Run schedule ${job.id} now` : `Rerun job ${job.id}`}
      onClose={onClose}
    >
      <p class="muted">
        This submits {what} with the same code, inputs and options.
        {job.schedule && " The schedule stays as it is."}
        {queue !== oldQueue && (
          <>
            {" "}
            It goes to your queue <UserText>{queue}</UserText>.
          </>
        )}
        {secrets.length > 0 && (
          <>
            {" "}
            It gets your own stored <UserText wrap>{secrets.join(", ")}</UserText>.
          </>
        )}
        {Boolean(ownSecretsFrom) && ownSecretNames.length > 0 && (
          <>
            {" "}
            It gets the same <UserText wrap>{ownSecretNames.join(", ")}</UserText> as before.
          </>
        )}
      </p>
      <Command>{shellLine(job.spec?.command ?? [])}</Command>
      {hasEnded(job) && (job.save !== undefined || job.checkpoints.length > 0) && (
        <Field label="Start from">
          <select value={checkpoint} onChange={(event) => setCheckpoint(event.currentTarget.value)}>
            <option value="">The beginning</option>
            {job.checkpoints.length === 0 && <option value={SAVED_FILES}>Its saved files</option>}
            {job.checkpoints.toReversed().map(({ name }, index) => (
              <option key={index} value={name}>
                Checkpoint {withoutControls(name)}
              </option>
            ))}
          </select>
        </Field>
      )}
    </ConfirmDialog>
  );
}
