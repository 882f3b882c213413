import { useLayoutEffect, useState } from "preact/hooks";
import { useLive } from "../api/useLive";
import { parseJobId } from "../app/paths";
import { queryParam, setQuery } from "../app/router";
import { newRow } from "./inputs";
import { formOfSpec, type JobForm, refilled } from "./jobForm";
import { type Origin, readOrigin } from "./origin";
import type { CodeChoice } from "./submitJobs";

function formOfAddress(): JobForm {
  const [source, experiment] = [queryParam("data"), queryParam("experiment")];
  return {
    ...formOfSpec(),
    typed: experiment ? { experiment } : {},
    inputs: source ? [newRow({ name: "data", source, edited: true })] : [],
  };
}

/** What the form holds. An earlier job that fills it is the address's `from`. */
export function useForm() {
  const [jobs, setJobs] = useState(() => [formOfAddress()]);
  const [code, setCode] = useState<CodeChoice>({ kind: "folder", job: "" });
  const [jobFile, setJobFile] = useState<Origin>();
  const from = parseJobId(queryParam("from"));
  const origin = from ? ({ kind: "job", id: from } as const) : jobFile;

  const filling = useLive(
    async (signal) => (origin ? readOrigin(origin, code.folder, signal) : null),
    from ? [from, undefined] : [jobFile, jobFile && code.folder],
    { refresh: "never" },
  );
  useLayoutEffect(() => {
    if (filling.data === undefined) return;
    const filled = filling.data?.jobs ?? [formOfSpec()];
    setJobs((before) =>
      filled.map((form, index) =>
        refilled(filled.length === before.length ? before[index] : undefined, form),
      ),
    );
    if (from) setCode((before) => ({ ...before, kind: "job", job: String(from) }));
  }, [filling.data]);

  function setOrigin(next: Origin | undefined) {
    setJobFile(next?.kind === "file" ? next : undefined);
    setQuery({ from: next?.kind === "job" ? String(next.id) : undefined });
  }

  return { jobs, setJobs, code, setCode, origin, setOrigin, filling };
}
