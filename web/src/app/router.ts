import { signal } from "@preact/signals";
import { withQuery } from "./paths";

const address = signal(new URL(location.href));

/** A component that calls this, or the next two, renders again when the address changes. */
export function currentPath(): string {
  return address.value.pathname;
}

/** Empty if the query lacks it. */
export function queryParam(name: string): string {
  return address.value.searchParams.get(name) ?? "";
}

/** The present address, with these parameters set, or removed where they are empty. */
export function hrefWith(changes: Record<string, string | undefined>): string {
  return withQuery(address.value.pathname + address.value.search, changes);
}

export function navigate(href: string, { replace = false } = {}): void {
  const before = location.pathname;
  if (replace || href === before + location.search) history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  address.value = new URL(location.href);
  if (location.pathname !== before) scrollTo(0, 0);
}

/** Changes the query without a new entry in the history. */
export function setQuery(changes: Record<string, string | undefined>): void {
  navigate(withQuery(location.pathname + location.search, changes), { replace: true });
}

function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element && event.target.closest("a[href]");
  if (!(link instanceof HTMLAnchorElement) || event.defaultPrevented) return;
  if (event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
    return;
  if (link.origin !== location.origin || link.pathname.startsWith("/files/")) return;
  if (link.target || link.hasAttribute("download")) return;
  event.preventDefault();
  navigate(link.pathname + link.search);
}

/** From here on, a plain link to a view loads no new document. */
export function startRouter(): void {
  addEventListener("popstate", () => (address.value = new URL(location.href)));
  addEventListener("click", followLink);
}
