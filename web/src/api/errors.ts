import { Code, ConnectError } from "@connectrpc/connect";
import { type ErrorDetail, ErrorDetailSchema } from "../gen/muster/v1/error_pb";

export const NO_ANSWER = "The scheduler does not answer.";

export function hasCode(error: unknown, code: Code): boolean {
  return error instanceof ConnectError && error.code === code;
}

/** Why the scheduler refused a job, if it says. */
export function detailOf(error: unknown): ErrorDetail | undefined {
  return error instanceof ConnectError ? error.findDetails(ErrorDetailSchema)[0] : undefined;
}

/** The scheduler is away, so the same call may well succeed later. */
export function isOutage(error: unknown): boolean {
  return (
    hasCode(error, Code.Unavailable) ||
    hasCode(error, Code.DeadlineExceeded) ||
    // This is how a reply that breaks off shows.
    (error instanceof ConnectError && error.cause instanceof TypeError)
  );
}

/** A sentence for people. */
export function describeError(error: unknown): string {
  if (error instanceof ConnectError && error.cause instanceof TypeError) return NO_ANSWER;
  if (error instanceof ConnectError) return error.rawMessage || `${Code[error.code]}.`;
  return error instanceof Error ? error.message : String(error);
}
