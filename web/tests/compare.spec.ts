import type { Page } from "@playwright/test";
import type { Cluster } from "./cluster.ts";
import { expect, MARKUP, test } from "./fixture.ts";

/** A script that reports two points of `loss`, the last being its first parameter's value. */
const REPORT = `for value in 9 "$MUSTER_PARAM_LOSS"; do
  echo "{\\"metrics\\": {\\"loss\\": $value}}" >> "$MUSTER_EVENTS"; done`;

const rows = (page: Page) => page.getByRole("table", { name: "Runs" }).locator("tbody tr");
const order = (page: Page) => rows(page).locator(".run-id a");
const best = (page: Page) => rows(page).filter({ hasText: /Best/ }).locator(".run-id a");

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

/** Sweeps over curves of two points, given as `FIRST LAST`, and returns the sweep's id. */
async function sweepOver(cluster: Cluster, goal: object, curves: string[]): Promise<number> {
  const script = `for value in $MUSTER_PARAM_CURVE; do
    echo "{\\"metrics\\": {\\"regret\\": $value, \\"odd\\": $value}}" >> "$MUSTER_EVENTS"; done`;
  const sweep = { command: ["sh", "-c", script], ...goal, parameters: { curve: curves } };
  const folder = cluster.folder({ "sweep.yaml": JSON.stringify(sweep) });
  return Number(await cluster.musterIn(folder, "sweep", "sweep.yaml"));
}

test("a sweep's goal ranks its experiment, by the last or the best value", async ({
  page,
  cluster,
}) => {
  const id = await sweepOver(cluster, { minimize: "regret", experiment: "regrets" }, [
    "0.2 0.9",
    "0.5 0.4",
    "1 NaN",
  ]);
  await cluster.muster("wait", String(id));
  await page.goto("/experiments/regrets");
  await expect(page.getByText("Ranked for the lowest regret, by its last value.")).toBeVisible();
  await expect(order(page)).toHaveText([id + 2, id + 1, id + 3].map(String));
  await expect(rows(page).nth(1).locator("td.num")).toContainText(["0.9", "0.2"]);
  await page.getByRole("button", { name: "best value" }).click();
  await expect(best(page)).toHaveText(String(id + 1));

  await page.getByLabel("Goal metric").selectOption("odd");
  await expect(page.getByText("Say whether the highest or the lowest odd is best.")).toBeVisible();
  await page.getByRole("button", { name: "highest" }).click();
  await expect(page.getByText("Ranked for the highest odd, by its best value.")).toBeVisible();
  await expect(best(page)).toHaveText(String(id + 3));
});

test("a sweep whose goal is misspelt says so, and has no best trial", async ({ page, cluster }) => {
  await page.goto(`/jobs/${await sweepOver(cluster, { minimize: "regert" }, ["1 2", "3 4"])}`);
  await expect(page.locator(".job-header")).toContainText("Goal not reported");
  await expect(page.locator(".job-why")).toContainText("Did you mean 'regret'?");
  await expect(order(page)).toHaveCount(2);
  await expect(best(page)).toHaveCount(0);
  await page.getByRole("link", { name: "Best trial" }).click();
  await expect(page.getByRole("heading", { name: "No trial is the best" })).toBeVisible();
});

test("a sweep shows what its best trial was given, reported and left", async ({
  page,
  cluster,
}) => {
  const report = JSON.stringify({
    format_version: 1,
    accuracy: 0.9,
    macro_f1: 0.9,
    classes: ["cat", "dog"].map((name) => ({ name, precision: 1, recall: 1, f1: 1, support: 9 })),
    confusion: [
      [9, 1],
      [1, 9],
    ],
    worst_mistakes: [],
  });
  const script = `${REPORT}; echo '${report}' > outputs/report.json; touch outputs/model-$MUSTER_PARAM_LOSS`;
  const sweep = {
    command: ["sh", "-c", script],
    minimize: "loss",
    parameters: { loss: [3, 1, 2] },
  };
  const folder = cluster.folder({ "sweep.yaml": JSON.stringify(sweep) });
  const id = Number(await cluster.musterIn(folder, "sweep", "sweep.yaml"));
  await page.goto(`/jobs/${id}`);
  await page.getByRole("link", { name: "Best trial" }).click();
  await expect(page.getByText("It has the lowest loss, by its last value: 1.")).toBeVisible();
  await expect(page.locator(".facts")).toHaveText("loss1");
  await expect(page.locator(".curve[data-metric=loss] .chart")).toHaveAttribute("data-points", "2");
  await expect(page.getByRole("heading", { name: "Confusion matrix" })).toBeVisible();
  await page.getByRole("link", { name: "model-1", exact: true }).click();
  await expect(page.getByRole("dialog", { name: "model-1" })).toBeVisible();
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: `Trial 1, job ${id + 2}` }).click();
  await expect(page).toHaveURL(`/jobs/${id + 2}`);
});
