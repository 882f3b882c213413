import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Caller, CallerContext, useLiveCaller } from "../api/caller";
import { offline, watchRevision } from "../api/revision";
import { signOut } from "../api/session";
import { useAction, useKeys } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Notice } from "../ui/States";
import { UserText } from "../ui/Text";
import { currentPath, navigate } from "./router";
import { Shortcuts } from "./Shortcuts";
import { switchTheme, theme } from "./theme";
import "./Layout.css";

const VIEWS = [
  { label: "Jobs", href: "/jobs", covers: /^\/($|jobs)/ },
  { label: "Experiments", href: "/experiments", covers: /^\/(experiments|compare|diff)/ },
  { label: "Data", href: "/data", covers: /^\/data/ },
  { label: "Cluster", href: "/cluster", covers: /^\/cluster/ },
  { label: "Usage", href: "/usage", covers: /^\/usage/ },
  { label: "Storage", href: "/storage", covers: /^\/storage/ },
];

function Navigation() {
  const path = currentPath();
  useKeys(Object.fromEntries(VIEWS.map(({ href }, index) => [index + 1, () => navigate(href)])));
  return (
    <nav aria-label="Views">
      {VIEWS.map(({ label, href, covers }) => (
        <a key={href} href={href} aria-current={covers.test(path) ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

function OfflineBanner() {
  return (
    <div role="status">
      {offline.value && (
        <p class="offline">
          The scheduler does not answer. Jobs run on, and this page carries on when it is back.
        </p>
      )}
    </div>
  );
}

/** A narrow window drops it only where there is no one else to be. */
function SignedIn({ caller }: { caller: Caller }) {
  const role = caller.admin ? "an admin" : `a member of ${caller.queues.join(", ") || "no queue"}`;
  return (
    <span
      class={caller.team ? "top-user muted" : "top-user muted wide-only"}
      title={`Signed in as ${caller.name}${caller.team ? `, ${role}` : ""}`}
    >
      <UserText>{caller.name}</UserText>
    </span>
  );
}

export function Layout({ user, children }: { user: string; children: ComponentChildren }) {
  const [helping, setHelping] = useState(false);
  const caller = useLiveCaller(user);
  const leave = useAction(signOut);
  useLayoutEffect(watchRevision, []);
  useKeys({ "?": () => setHelping(true), s: () => navigate("/submit") });
  const dark = theme.value === "dark";
  return (
    <>
      <div class="top">
        <header class="top-bar">
          <a class="brand" href="/jobs">
            <img src="/favicon.svg" alt="" width={20} height={20} />
            Muster
          </a>
          <Navigation />
          <div class="top-tools">
            <a class="button" href="/submit">
              <Icon name="plus" />
              New job
            </a>
            <span class="wide-only">
              <IconButton
                icon="keyboard"
                label="Keyboard shortcuts"
                onClick={() => setHelping(true)}
              />
            </span>
            <IconButton
              icon={dark ? "sun" : "moon"}
              label={`Switch to the ${dark ? "light" : "dark"} theme`}
              onClick={switchTheme}
            />
            <SignedIn caller={caller} />
            <IconButton icon="signOut" label="Sign out" onClick={leave.run} />
          </div>
        </header>
        <OfflineBanner />
      </div>
      <main class="stack">
        {leave.error && <Notice tone="bad">You are still signed in. {leave.error}</Notice>}
        <CallerContext.Provider value={caller}>{children}</CallerContext.Provider>
      </main>
      {helping && <Shortcuts onClose={() => setHelping(false)} />}
    </>
  );
}
