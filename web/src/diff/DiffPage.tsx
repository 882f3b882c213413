import { useState } from "preact/hooks";
import { api } from "../api/clients";
import { useOnce } from "../api/useLive";
import { parseJobId, paths } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import { runName } from "../experiments/runs";
import { TextInput } from "../submit/controls";
import { StateBadge } from "../ui/Badge";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { UserText } from "../ui/Text";
import { Differences } from "./Differences";
import "./DiffPage.css";

/** One of the two jobs, whose id can be changed. */
function Side({ side, label }: { side: "a" | "b"; label: string }) {
  const given = queryParam(side);
  const [typed, setTyped] = useState<string>();
  const id = parseJobId(given);
  const { data: job } = useOnce(
    async (signal) => id && (await api.jobs.getJob({ id }, { signal })).job,
    [id],
  );
  return (
    <div class={`card diff-side diff-${side}`}>
      <TextInput
        label={label}
        placeholder="Job's id"
        value={typed ?? given}
        onInput={setTyped}
        onDone={() => {
          if (typed !== undefined) setQuery({ [side]: typed.trim() });
          setTyped(undefined);
        }}
      />
      {job ? (
        <>
          <a href={paths.job(job.id)}>
            <UserText>{runName(job)}</UserText>
          </a>
          <StateBadge job={job} />
        </>
      ) : null}
    </div>
  );
}

function Diff({ a, b }: { a: bigint; b: bigint }) {
  const live = useOnce((signal) => api.experiments.diffJobs({ a, b }, { signal }), [a, b]);
  return <Loaded live={live}>{(diff) => <Differences a={a} b={b} diff={diff} />}</Loaded>;
}

/** What differs between the jobs `a` and `b` of the address. */
export function DiffPage() {
  const [a, b] = [parseJobId(queryParam("a")), parseJobId(queryParam("b"))];
  useTitle(a && b ? `Diff of ${a} and ${b}` : "Diff");
  const actions = a && b && (
    <>
      <a class="button" href={paths.diff(b, a)}>
        Swap
      </a>
      <a class="button" href={paths.compare([a, b])}>
        Compare metrics
      </a>
    </>
  );
  return (
    <>
      <PageHeader title="Diff" actions={actions} />
      <div class="diff-sides">
        <Side side="a" label="First job" />
        <Side side="b" label="Second job" />
      </div>
      {a && b ? (
        <Diff a={a} b={b} />
      ) : (
        <Empty title="A diff needs two jobs">
          <p>
            Write their ids above, or tick two in <a href="/jobs">the list of jobs</a>.
          </p>
        </Empty>
      )}
    </>
  );
}
