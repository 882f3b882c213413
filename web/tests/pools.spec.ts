import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { Cluster } from "./cluster.ts";
import { expect, MARKUP, test as base } from "./fixture.ts";
import { gate } from "./gates.ts";

const test = base.extend<{ bare: Cluster }>({
  /** A cluster without nodes, which `visitor` has signed in to. */
  bare: async ({ visitor }, use) => {
    const bare = new Cluster();
    try {
      await bare.start(["--nodes", "0"]);
      await visitor.goto(await bare.signInLink());
      await expect(visitor.getByRole("navigation", { name: "Views" })).toBeVisible();
      await use(bare);
    } finally {
      await bare.stop();
    }
  },
});

const open = (page: Page, view: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();

test("a pool grows for a job and shrinks after it, and the cost is reported", async ({
  visitor: page,
  bare,
}) => {
  await page.goto(`${bare.origin}/usage?range=all`);
  await expect(page.getByRole("heading", { name: "No job has run yet" })).toBeVisible();
  await open(page, "Cluster");
  await expect(page.getByText("No node has joined")).toBeVisible();

  const settings = "--provider local --max-nodes 2 --fake-gpus 2 --idle 1s --price 3600";
  await bare.muster("pools", "create", "gpu", ...settings.split(" "));
  const pool = page.getByRole("article", { name: "Pool gpu" });
  await expect(pool).toContainText(/Standing by.*2 fake GPUs.*0 \(min 0, max 2\).*3,600\.00.*1s/);
  await expect(page.getByText("Pools start nodes when jobs need them.")).toBeVisible();
  await expect(page.getByText("No node has joined")).toHaveCount(0);
  await expect(page.locator(".totals")).toContainText(/0 of up to 4.*Nodes at most2/);

  const end = gate(bare);
  const experiment = `=1+1${MARKUP}`;
  const id = await bare.submit(
    end.wait,
    "--gpus",
    "2",
    "--time-limit",
    "1h",
    "--experiment",
    experiment,
  );
  await expect(pool).toContainText("1 (min 0, max 2)");
  await page.locator(`a[href="/jobs/${id}"]`).first().click();
  const byline = page.locator(".job-byline");
  await expect(byline).toContainText(/cost [\d.]+ so far, 3,600\.00 an hour, at most 3,600\.00/);
  end.open();
  await expect(byline).toContainText(/cost [\d.]+ in all/);
  await open(page, "Cluster");
  await expect(pool).toContainText("Standing by");
  await expect(page.getByRole("button", { name: "15m" })).toHaveAttribute("aria-pressed", "true");

  let reports = 0;
  page.on("request", (request) => (reports += Number(request.url().endsWith("/ReportUsage"))));
  await open(page, "Usage");
  await expect(page.locator(".totals")).toContainText(/Cost of jobs\d.*Cost of idle time\d/);
  await expect(page.getByRole("table", { name: "Pools" })).toContainText("gpu");
  await page.getByRole("button", { name: "experiment", exact: true }).click();
  await expect(page).toHaveURL(`${bare.origin}/usage?by=user,experiment`);
  await expect(page.getByRole("table", { name: "Jobs" })).toContainText(experiment);

  // The cluster changes, and the next polls tell the page so.
  await bare.submit("true", "--hold");
  for (let i = 0; i < 3; i++) await page.waitForResponse("**/GetRevision");
  expect(reports).toBe(2);

  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Jobs as CSV" }).click();
  const [header, row] = readFileSync(await (await download).path(), "utf8").split("\r\n");
  expect(header).toBe("\ufeffuser,experiment,jobs,gpu_hours,cpu_hours,cost");
  expect(row).toContain(`,"'${experiment.replaceAll('"', '""')}",1,`);
  // Two GPUs for an hour cost 3,600.
  const [gpuHours, , cost] = row!.split(",").slice(-3).map(Number);
  expect(cost).toBeGreaterThan(0);
  expect(cost).toBeCloseTo(gpuHours! * 1800, 1);

  await page.getByLabel("from").fill("2020-01-01");
  await page.getByLabel("to", { exact: true }).fill("2020-01-31");
  await expect(page).toHaveURL(/from=2020-01-01&to=2020-01-31$/);
  await expect(page.getByRole("heading", { name: "No job ran on these days" })).toBeVisible();
});

test("a provider's failure is shown in its own words", async ({ visitor: page, bare }) => {
  const words = `no quota for \`this\` ${MARKUP}`;
  const programs = {
    create: `#!/bin/sh\necho '${words}' >&2\nexit 1\n`,
    list: "#!/bin/sh\n",
    delete: "#!/bin/sh\n",
  };
  const scripts = bare.folder(programs);
  for (const name of Object.keys(programs)) chmodSync(join(scripts, name), 0o700);
  const settings = "--provider command --max-nodes 1 --gpus 1";
  await bare.muster("pools", "create", "cloud", "--scripts", scripts, ...settings.split(" "));
  await bare.submit("true", "--gpus", "1");

  await expect(page.getByRole("table", { name: "Jobs" })).toContainText("Pool failing");
  await open(page, "Cluster");
  const pool = page.getByRole("article", { name: "Pool cloud" });
  await expect(pool.getByRole("alert")).toContainText(words);
  await expect(pool).toContainText("It may try again in");
  await expect(pool).not.toContainText("Price");
  await expect(page.locator("#injected")).toHaveCount(0);
});
