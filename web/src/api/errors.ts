import { Code, ConnectError } from "@connectrpc/connect";

export const NO_ANSWER = "The scheduler does not answer.";

export function hasCode(error: unknown, code: Code): boolean {
  return error instanceof ConnectError && error.code === code;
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
