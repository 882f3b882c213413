import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { signIn } from "../api/session";
import { Command } from "../ui/Command";
import { sentence } from "../ui/format";
import { useAction, useTitle } from "../ui/hooks";
import { Field } from "../ui/Page";
import { Notice } from "../ui/States";
import "./SignIn.css";

function Door({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="door">
      <div class="card stack">
        <img src="/favicon.svg" alt="" width={32} height={32} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function Unreachable() {
  return (
    <Door title="Waiting for the scheduler">
      <p class="muted">It does not answer. This page carries on when it is back.</p>
    </Door>
  );
}

export function SignIn({ problem }: { problem?: string }) {
  const [token, setToken] = useState("");
  const enter = useAction(() => signIn({ token: token.trim() }));
  useTitle("Sign in");
  return (
    <Door title="Sign in to Muster">
      {problem && <Notice tone="warn">{sentence(problem)}</Notice>}
      <p class="muted">Run this in a terminal. It opens the page, signed in.</p>
      <Command>muster web</Command>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          enter.run();
        }}
      >
        <Field
          label="Or paste your token"
          hint="It is in client.json, among the CLI's settings."
          error={enter.error}
        >
          <input
            type="password"
            autocomplete="off"
            required
            value={token}
            aria-invalid={enter.error !== undefined}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </Field>
        <button class="button primary" aria-busy={enter.busy}>
          Sign in
        </button>
      </form>
    </Door>
  );
}
