import { test as base, expect, type Page } from "@playwright/test";
import { Cluster } from "./cluster.ts";

export { expect };

/** Text that would load a picture and run a script, if it were ever taken for markup. */
export const MARKUP = `<img src=x onerror=alert(1)><b id="injected">bold</b>`;

interface TestFixtures {
  /** A page that has not signed in, and fails the test on a script error or a breach of policy. */
  visitor: Page;
}

export const test = base.extend<TestFixtures, { cluster: Cluster }>({
  cluster: [
    async ({}, use) => {
      const cluster = new Cluster();
      try {
        await cluster.start();
        await use(cluster);
      } finally {
        await cluster.stop();
      }
    },
    { scope: "worker" },
  ],

  baseURL: ({ cluster }, use) => use(cluster.origin),

  visitor: async ({ context, cluster }, use) => {
    const page = await context.newPage();
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
    page.on("dialog", (dialog) => {
      problems.push(`A script opened a dialog: ${dialog.message()}`);
      void dialog.dismiss();
    });
    await page.exposeFunction("reportViolation", (what: string) => problems.push(what));
    await page.addInitScript(() => {
      const { reportViolation } = window as unknown as { reportViolation: (what: string) => void };
      document.addEventListener("securitypolicyviolation", (event) =>
        reportViolation(`${event.violatedDirective} refused ${event.blockedURI} ${event.sample}`),
      );
    });
    await use(page);
    await page.close();
    // The next test gets the same cluster, with its GPUs free.
    await cluster.cancelAll();
    expect(problems).toEqual([]);
  },

  page: async ({ visitor, cluster }, use) => {
    await visitor.goto(await cluster.signInLink());
    await expect(visitor.getByRole("navigation", { name: "Views" })).toBeVisible();
    await use(visitor);
  },
});
