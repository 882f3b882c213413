import type { Page } from "@playwright/test";
import { expect, MARKUP, test } from "./fixture.ts";

/** A script that reports two points of `loss`, the last being its first parameter's value. */
const REPORT = `for value in 9 "$MUSTER_PARAM_LOSS"; do
  echo "{\\"metrics\\": {\\"loss\\": $value}}" >> "$MUSTER_EVENTS"; done`;

const rows = (page: Page) => page.getByRole("table", { name: "Runs" }).locator("tbody tr");
const order = (page: Page) => rows(page).locator(".run-id a");
const best = (page: Page) => rows(page).filter({ hasText: "Best" }).locator(".run-id a");

test("an experiment's runs are ranked, sorted and overlaid", async ({ page, cluster }) => {
  const ids: string[] = [];
  for (const loss of ["2", "NaN", "0.5", "10"]) {
    const options = ["--experiment", "compare/50%", "--param", `loss=${loss}`, "--param", "same=1"];
    ids.push(await cluster.submit(REPORT, ...options));
  }
  const [middle, nan, low, high] = ids as [string, string, string, string];
  await page.goto("/experiments");
  await page.getByRole("link", { name: "compare/50%" }).click();
  await expect(order(page)).toHaveText([low, middle, high, nan]);
  await expect(best(page)).toHaveText(low);
  await expect(page.getByText("The same in all runs")).toContainText("1 parameter");
  await expect(page.locator("[data-param=loss] .chart")).toHaveAttribute("data-points", "3");

  const curves = page.locator(".curve[data-metric=loss] .chart");
  await expect(curves).toHaveAttribute("data-points", "8");
  await page.getByLabel(`Draw job ${nan}`, { exact: true }).uncheck();
  await expect(curves).toHaveAttribute("data-points", "6");

  await page.getByRole("button", { name: "highest" }).click();
  await expect(order(page)).toHaveText([high, middle, low, nan]);
  await page.getByRole("button", { name: "Job", exact: true }).click();
  await page.reload();
  await expect(order(page)).toHaveText(ids);
  await expect(best(page)).toHaveText(high);
  await expect(curves).toHaveAttribute("data-points", "6");

  await page.goto(`/compare?ids=${middle},${high}`);
  await expect(order(page)).toHaveText([middle, high]);
});

test("a sweep submitted from its file marks its best trial", async ({ page }) => {
  const sweep = {
    command: ["sh", "-c", REPORT],
    maximize: "loss",
    parameters: { loss: [1, 3, 2] },
  };
  await page.goto("/submit");
  await page.getByRole("button", { name: "None" }).click();
  await page.getByLabel("Job file", { exact: true }).setInputFiles({
    name: "sweep.yaml",
    mimeType: "text/yaml",
    buffer: Buffer.from(JSON.stringify(sweep)),
  });
  await page.getByRole("button", { name: "Submit a sweep of 3 trials" }).click();
  await page.waitForURL(/\/jobs\/\d+/);
  const id = Number(/\/jobs\/(\d+)/.exec(page.url())![1]);
  await expect(order(page)).toHaveText([id + 2, id + 3, id + 1].map(String));
  await expect(best(page)).toHaveText(String(id + 2));
});

test("markup in an experiment, a parameter and a metric stays text", async ({ page, cluster }) => {
  for (const value of [1, 2]) {
    const event = { params: { [MARKUP]: MARKUP + value }, metrics: { [MARKUP]: value } };
    const options = ["--experiment", MARKUP, "--env", `EVENT=${JSON.stringify(event)}`];
    await cluster.submit(`printf '%s\\n' "$EVENT" >> "$MUSTER_EVENTS"`, ...options);
  }
  await page.goto("/experiments");
  await page.getByRole("link", { name: MARKUP, exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await expect(page.getByRole("columnheader", { name: MARKUP })).toHaveCount(2);
  await expect(page.getByRole("cell", { name: `${MARKUP}2` })).toBeVisible();
  await page.locator(".curve .chart").hover();
  await expect(page.locator("#injected")).toHaveCount(0);
});
