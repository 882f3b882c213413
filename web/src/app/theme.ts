import { computed, effect, signal } from "@preact/signals";

type Theme = "light" | "dark";

const THEME_ITEM = "muster.theme";

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = signal<Theme>(darkSystem.matches ? "dark" : "light");
darkSystem.addEventListener("change", ({ matches }) => {
  systemTheme.value = matches ? "dark" : "light";
});

const saved = localStorage.getItem(THEME_ITEM);
const chosenTheme = signal<Theme | undefined>(
  saved === "light" || saved === "dark" ? saved : undefined,
);

export const theme = computed(() => chosenTheme.value ?? systemTheme.value);

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  chosenTheme.value = other === systemTheme.value ? undefined : other;
  if (chosenTheme.value) localStorage.setItem(THEME_ITEM, other);
  else localStorage.removeItem(THEME_ITEM);
}
