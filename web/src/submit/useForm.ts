import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useOnce } from "../api/useLive";
import { parseJobId } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import type { LocalFile } from "../snapshot/localFiles";
import type { CodeChoice } from "./jobFolders";
import { newRow } from "./inputs";
import { formOfSpec, type JobForm } from "./jobForm";
import { type Origin, readOrigin } from "./origin";
import { refilled } from "./refill";

/** What last filled the form, and with what. */
interface Filled {
  source: bigint | LocalFile | undefined;
  jobs: JobForm[];
}

function formOfAddress(): JobForm {
  const [source, experiment] = [queryParam("data"), queryParam("experiment")];
  return {
    ...formOfSpec(),
    typed: experiment ? { experiment } : {},
    inputs: source ? [newRow({ name: "data", source })] : [],
  };
}

/** What the form holds. An earlier job that fills it is the address's `from`. */
export function useForm() {
  const [jobs, setJobs] = useState(() => [formOfAddress()]);
  const [code, setCode] = useState<CodeChoice>({ kind: "folder", job: "" });
  const [typedPath, setTypedPath] = useState<string>();
  const [jobFile, setJobFile] = useState<Origin & { kind: "file" }>();
  const last = useRef<Filled>({ source: undefined, jobs: [formOfSpec()] });
  const from = parseJobId(queryParam("from"));
  const origin = from ? ({ kind: "job", id: from } as const) : jobFile;

  const filling = useOnce(
    async (signal) => (origin ? readOrigin(origin, code.folder, signal) : null),
    from ? [from, undefined] : [jobFile, jobFile && code.folder],
  );
  useLayoutEffect(() => {
    if (filling.data === undefined) return;
    const before = last.current;
    const now = { source: from ?? jobFile?.file, jobs: filling.data?.jobs ?? [formOfSpec()] };
    last.current = now;
    // Changes to one job or file say nothing of another. Those to an empty form were for this one.
    const keepsEdits = before.source === undefined || before.source === now.source;
    setJobs((edited) =>
      now.jobs.map((next, index) => {
        const at = before.source === undefined ? 0 : index;
        const isSame = before.source === undefined || before.jobs[at]?.steps[at] === next.steps[at];
        const [given, mine] = [before.jobs[at], edited[at]];
        return keepsEdits && isSame && given && mine ? refilled(given, mine, next) : next;
      }),
    );
    if (!keepsEdits) setTypedPath(undefined);
    setCode((choice) => {
      if (from) return { ...choice, kind: "job", job: String(from) };
      if (typeof before.source !== "bigint") return choice;
      return { ...choice, kind: choice.kind === "job" ? "folder" : choice.kind, job: "" };
    });
  }, [filling.data]);

  function setOrigin(next: Origin | undefined) {
    setJobFile(next?.kind === "file" ? next : undefined);
    setQuery({ from: next?.kind === "job" ? String(next.id) : undefined });
  }

  return { jobs, setJobs, code, setCode, typedPath, setTypedPath, origin, setOrigin, filling };
}
