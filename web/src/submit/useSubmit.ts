import { useEffect, useRef, useState } from "preact/hooks";
import { describeError, isOutage } from "../api/errors";
import { paths } from "../app/paths";
import { navigate } from "../app/router";
import { FormError, type Submission, submitJobs } from "./submitJobs";
import type { Progress } from "./upload";

/** Submits, and leads to the new job, or to the list of a pipeline's. */
export function useSubmit() {
  const [nonce] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join());
  const [progress, setProgress] = useState<Progress>();
  const [failure, setFailure] = useState<FormError | string>();
  const running = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => running.current?.abort(), []);

  async function run(submission: Omit<Submission, "nonce">) {
    if (running.current) return;
    const { signal } = (running.current = new AbortController());
    const report = (next: Progress) => signal.aborted || setProgress(next);
    setFailure(undefined);
    report({ step: "Submitting", bytes: 0, totalBytes: 0 });
    try {
      const [first, ...others] = await submitJobs({ ...submission, nonce }, { signal, report });
      navigate(first && others.length === 0 ? paths.job(first.id) : paths.jobs());
    } catch (error) {
      if (signal.aborted) return;
      const advice = isOutage(error)
        ? " Submit again when it is back; that makes no second job."
        : "";
      setFailure(error instanceof FormError ? error : describeError(error) + advice);
    } finally {
      // Other files may still be being read.
      running.current?.abort();
      running.current = undefined;
      setProgress(undefined);
    }
  }

  /** The user has changed these fields, so what was wrong with them may not be any more. */
  function forget(...places: string[]) {
    if (failure instanceof FormError && places.some((place) => failure.problems[place])) {
      const rest = Object.entries(failure.problems).filter(([place]) => !places.includes(place));
      setFailure(new FormError(Object.fromEntries(rest), failure.index));
    }
  }

  const forgetAll = () => setFailure(undefined);
  return { progress, failure, run, forget, forgetAll, stop: () => running.current?.abort() };
}
