import { defineConfig } from "vitest/config";

export default defineConfig({
  build: {
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
  },
  test: { include: ["src/**/*.test.ts"], pool: "threads", isolate: false },
});
