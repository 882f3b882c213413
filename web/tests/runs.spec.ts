import type { Cluster } from "./cluster.ts";
import { expect, MARKUP, test } from "./fixture.ts";

async function report(cluster: Cluster, events: object[], script = "true"): Promise<string> {
  const lines = `LINES=${events.map((event) => JSON.stringify(event)).join("\n")}`;
  const id = await cluster.submit(
    `${script}; printf '%s\\n' "$LINES" >> "$MUSTER_EVENTS"`,
    "--env",
    lines,
  );
  await cluster.muster("wait", id);
  return id;
}

test("each MLflow run has its own parameters, curves and files", async ({ page, cluster }) => {
  const run = (id: string, about: object, lr: number, losses: number[]) => [
    { mlflow_run: id, mlflow_about: { status: "FINISHED", ...about } },
    { mlflow_run: id, params: { lr } },
    ...losses.map((loss, step) => ({ mlflow_run: id, step, metrics: { loss } })),
  ];
  const events = [
    ...run("top", { name: "search" }, 0.5, [3, 2]),
    ...run("other", { name: MARKUP }, 0.25, []),
    ...run("child", { name: "fold", parent: "top", folder: "runs/fold" }, 0.125, [4, 1, 6]),
  ];
  const id = await report(
    cluster,
    events,
    "mkdir -p outputs/runs/fold; touch outputs/runs/fold/model.pt",
  );
  await page.goto(`/jobs/${id}`);
  await page.getByRole("link", { name: "Runs" }).click();
  const rows = page.getByRole("table", { name: "MLflow runs" }).locator("tbody tr");
  await expect(rows.locator("td:first-child")).toHaveText(["search", "fold", MARKUP]);
  await expect(rows.nth(1)).toContainText("6 best 1");
  const chart = page.locator(".curve[data-metric=loss] .chart");
  await expect(chart).toHaveAttribute("data-points", "2");
  await page.getByRole("link", { name: "fold" }).click();
  await expect(chart).toHaveAttribute("data-points", "3");
  await expect(page.locator(".facts")).toHaveText("lr0.125");
  await rows.getByRole("link", { name: "Open" }).click();
  await expect(page.getByRole("table", { name: "Files" })).toContainText("model.pt");
});

test("a mean says so, and its ranks' curves come on request", async ({ page, cluster }) => {
  const events = [0, 1, 2].flatMap((step) =>
    [0, 1].map((rank) => ({ rank, step, metrics: { loss: step + rank } })),
  );
  const listed = page.waitForResponse("**/ListRuns");
  await page.goto(`/jobs/${await report(cluster, events)}?tab=metrics`);
  await expect(page.locator(".curve")).toContainText(["mean of 2 ranks"]);
  await expect(page.locator(".curve")).toHaveCount(1);
  await expect(page.locator(".chart")).toHaveAttribute("data-points", "3");
  await page.getByRole("button", { name: "Each rank" }).click();
  await expect(page.locator(".chart")).toHaveAttribute("data-points", "6");
  await listed;
  await expect(page.getByRole("link", { name: "Runs" })).toHaveCount(0);
});
