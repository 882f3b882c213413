// A browser's credential has two halves: an HttpOnly cookie, and a key in localStorage. Browsers
// send a cookie to every port of its host, but keep localStorage for each port apart.
import { signal } from "@preact/signals";
import { describeError, NO_ANSWER } from "./errors";

export type Session =
  | { state: "unknown"; unreachable?: boolean }
  | { state: "signed-out"; problem?: string }
  | { state: "signed-in"; user: string; filesTicket: string; ticketTime: number };

interface SessionReply {
  user: string;
  key: string;
  files_ticket: string;
}

const KEY_ITEM = "muster.key";
const CODE_PREFIX = "#sign-in=";
const RETRY_MS = 1000;
// A ticket is good for an hour.
const TICKET_RENEWAL_MS = 30 * 60_000;

export const session = signal<Session>({ state: "unknown" });

/** The scheduler answered, and said no. */
class Refusal extends Error {}

/** Read for each call, since another tab may have signed in anew. */
export function sessionKey(): string {
  return localStorage.getItem(KEY_ITEM) ?? "";
}

async function call(method: string, body?: object): Promise<Response> {
  const response = await fetch("/session", {
    method,
    headers: { "Content-Type": "application/json", "Muster-Key": sessionKey() },
    body: body && JSON.stringify(body),
  }).catch(() => undefined);
  if (!response || response.status >= 500) throw new Error(NO_ANSWER);
  if (response.ok) return response;
  const reply = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Refusal(reply.error ?? `The scheduler answered with status ${response.status}.`);
}

async function enter(response: Response): Promise<void> {
  const reply = (await response.json()) as SessionReply;
  localStorage.setItem(KEY_ITEM, reply.key);
  session.value = {
    state: "signed-in",
    user: reply.user,
    filesTicket: reply.files_ticket,
    ticketTime: Date.now(),
  };
}

export async function signIn(credential: { code: string } | { token: string }): Promise<void> {
  await enter(await call("POST", credential));
}

export async function signOut(): Promise<void> {
  await call("DELETE").catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
  });
  localStorage.removeItem(KEY_ITEM);
  session.value = { state: "signed-out" };
}

/** Asks the scheduler who we are. Returns false if it is away. */
export async function checkSession(problemIfOut?: string): Promise<boolean> {
  try {
    if (!sessionKey()) throw new Refusal();
    await enter(await call("GET"));
  } catch (error) {
    if (!(error instanceof Refusal)) return false;
    session.value = { state: "signed-out", problem: problemIfOut };
  }
  return true;
}

export async function renewTicketIfOld(): Promise<void> {
  const now = session.peek();
  if (now.state === "signed-in" && Date.now() - now.ticketTime > TICKET_RENEWAL_MS) {
    await checkSession();
  }
}

/** Returns false if the scheduler is away. */
async function redeem(code: string): Promise<boolean> {
  try {
    await signIn({ code });
    return true;
  } catch (error) {
    // A used link is no error in a browser that is signed in already.
    return error instanceof Refusal && checkSession(describeError(error));
  }
}

async function establish(): Promise<void> {
  const code = location.hash.startsWith(CODE_PREFIX) && location.hash.slice(CODE_PREFIX.length);
  if (code !== false) history.replaceState(null, "", location.pathname + location.search);
  while (!(await (code ? redeem(code) : checkSession()))) {
    if (session.peek().state === "unknown") session.value = { state: "unknown", unreachable: true };
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function startSession(): void {
  void establish();
  addEventListener("hashchange", () => {
    if (location.hash.startsWith(CODE_PREFIX)) void establish();
  });
  addEventListener("storage", (event) => {
    if (event.key === KEY_ITEM) void checkSession();
  });
}
