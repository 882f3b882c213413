import { Code } from "@connectrpc/connect";
import { api } from "../api/clients";
import { hasCode } from "../api/errors";
import { hasEnded } from "../api/jobState";
import { type Live, useOnce } from "../api/useLive";
import type { Job } from "../gen/muster/v1/job_pb";
import { parseReport, type Report } from "./report";

const PATH = "report.json";
/** Enough for the matrix of 4,000 classes. */
const MOST_BYTES = 64n << 20n;

async function readReport(id: bigint, outer: AbortSignal): Promise<Report | undefined> {
  const unwanted = new AbortController();
  const signal = AbortSignal.any([outer, unwanted.signal]);
  const decoder = new TextDecoder();
  let text = "";
  try {
    for await (const { parts } of api.jobs.readOutputs(
      { id, path: new TextEncoder().encode(PATH) },
      { signal },
    )) {
      for (const { entry, data } of parts) {
        if (entry && (entry.path.length !== PATH.length || entry.sizeBytes > MOST_BYTES)) {
          unwanted.abort();
          return undefined;
        }
        text += decoder.decode(data, { stream: true });
      }
    }
  } catch (error) {
    if (hasCode(error, Code.NotFound) || hasCode(error, Code.FailedPrecondition)) return undefined;
    throw error;
  }
  return parseReport(text);
}

/** The classifier's report among an ended job's outputs, or null if there is none. */
export function useReport(job: Job): Live<Report | null> {
  const stored = hasEnded(job) && job.attempts.length > 0;
  return useOnce(
    async (signal) => (stored && (await readReport(job.id, signal))) || null,
    [job.id, stored],
  );
}
