import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "@playwright/test";

function findChromium(): string {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) =>
      ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
    );
  const found = process.env.CHROMIUM || candidates.find((path) => existsSync(path));
  if (!found) throw new Error("Chromium is not on PATH. Install it, or name it in CHROMIUM.");
  return found;
}

/** The machine's own Chromium, kept from calling home. */
export const launchOptions: LaunchOptions = {
  executablePath: findChromium(),
  args: [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
  ],
};
