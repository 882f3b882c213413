import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/chromium.ts";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: { launchOptions, viewport: { width: 1280, height: 800 }, screenshot: "only-on-failure" },
});
