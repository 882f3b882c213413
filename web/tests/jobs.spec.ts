import { writeFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, MARKUP, test } from "./fixture.ts";

const rows = (page: Page) => page.getByRole("table", { name: "Jobs" }).locator("tbody tr");
const row = (page: Page, id: string) =>
  rows(page).filter({ has: page.locator(`[data-job="${id}"]`) });

test("the list is live, says why a job waits, and cancels", async ({ page, cluster }) => {
  const hog = await cluster.submit("sleep 600", "--name", "hog", "--gpus", "4", "--ddp");
  const patient = await cluster.submit("true", "--name", "patient", "--gpus", "1");
  await expect(row(page, hog)).toContainText("Running");
  await expect(row(page, hog)).toContainText("on node-1, node-2");
  await expect(row(page, patient)).toContainText("Queued");
  await expect(row(page, patient)).toContainText(/waiting for .*GPU/);

  await page.getByLabel(`Select job ${hog}`, { exact: true }).check();
  await page.getByRole("button", { name: "Cancel jobs" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel 1 job" }).click();
  await expect(row(page, hog)).toContainText("Cancelled");
  await expect(row(page, patient)).toContainText("Succeeded");
});

test("filters and search live in the address, and keys do the rest", async ({ page, cluster }) => {
  const failed = await cluster.submit("false", "--name", "Sieve-a", "--experiment", "mesh 1/2");
  const held = await cluster.submit("true", "--name", "sieve-b", "--hold");
  await cluster.submit("true", "--name", "other", "--hold");

  await page.keyboard.press("/");
  await page.keyboard.type("sieve");
  await expect(page).toHaveURL(/\?q=sieve$/);
  await expect(rows(page)).toHaveText([/sieve-b.*Held/, /Sieve-a.*Failed/]);

  await page.getByRole("button", { name: "Failed" }).click();
  await expect(page).toHaveURL(/\?q=sieve&state=failed$/);
  await page.reload();
  await expect(rows(page)).toHaveText([/Sieve-a/]);
  await expect(page.getByLabel("Search jobs")).toHaveValue("sieve");

  await page.getByRole("button", { name: "Clear", exact: true }).click();
  await page.getByLabel("Filter by experiment").selectOption("mesh 1/2");
  await expect(page).toHaveURL(/\?experiment=mesh\+1%2F2$/);
  await expect(rows(page)).toHaveText([/Sieve-a/]);

  for (const filter of ["queue=none-such", "owner=nobody"]) {
    await page.goto(`/jobs?q=sieve&${filter}`);
    await expect(page.getByRole("heading", { name: "No job matches" })).toBeVisible();
  }

  await page.goto("/jobs?q=sieve&queue=default");
  await expect(rows(page)).toHaveCount(2);
  for (const key of "jxjxk") await page.keyboard.press(key);
  await expect(page.getByRole("link", { name: "Compare" })).toHaveAttribute(
    "href",
    `/compare?ids=${failed},${held}`,
  );
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`/jobs/${held}`);
  await page.goBack();
  await expect(rows(page)).toHaveCount(2);
});

test("an array shows its progress, and its elements come in pages", async ({ page, cluster }) => {
  const script = "[ $MUSTER_ARRAY_INDEX -lt 2 ] || sleep 600";
  const array = await cluster.submit(script, "--name", "many", "--array", "0-69%1");
  await expect(row(page, array).getByRole("img")).toHaveAccessibleName(
    "2 succeeded, 1 running, 67 waiting",
  );

  await page.goto(`/jobs?array=${array}`);
  await expect(rows(page)).toHaveCount(50);
  await page.getByRole("button", { name: "Older" }).click();
  await expect(rows(page)).toHaveCount(20);
  await expect(page.getByRole("button", { name: "Older" })).toBeDisabled();
  await page.getByRole("button", { name: "Newer" }).click();
  await expect(rows(page)).toHaveCount(50);
});

test("markup in names stays text, and fits a phone", async ({ page, cluster }) => {
  const id = await cluster.submit(
    "sleep 600",
    "--name",
    MARKUP,
    "--experiment",
    MARKUP,
    "--gpus",
    "1",
  );
  await page.setViewportSize({ width: 390, height: 800 });
  const expectOnlyText = async () => {
    await expect(page.locator("#injected")).toHaveCount(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
      390,
    );
  };
  await page.goto(`/jobs?${new URLSearchParams({ q: MARKUP, experiment: MARKUP }).toString()}`);
  await expect(row(page, id).getByRole("link").first()).toHaveText(MARKUP);
  await expectOnlyText();
  await page.getByRole("link", { name: "Cluster" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: MARKUP })).toBeVisible();
  await expectOnlyText();
});

test("the page carries on across a crash of the scheduler", async ({ page, cluster }) => {
  const signal = `${cluster.folder({})}/finish`;
  const id = await cluster.submit(
    `until [ -e ${signal} ]; do sleep 0.1; done`,
    "--name",
    "survivor",
  );
  await expect(row(page, id)).toContainText("Running");
  const document = await page.evaluate(() => performance.timeOrigin);
  const banner = page.getByText("The scheduler does not answer.");

  await cluster.killScheduler();
  try {
    await expect(banner).toBeVisible();
    await expect(row(page, id)).toContainText("Running");
    await page.getByRole("link", { name: "Cluster" }).click();
    await expect(page.getByRole("heading", { name: "Waiting for the scheduler" })).toBeVisible();
    writeFileSync(signal, "");
  } finally {
    await cluster.restartScheduler();
  }
  await expect(banner).toBeHidden();
  await expect(page.getByRole("article", { name: "node-1" })).toContainText("Ready");
  await page.goBack();
  await expect(row(page, id)).toContainText("Succeeded");
  expect(await page.evaluate(() => performance.timeOrigin)).toBe(document);
});
