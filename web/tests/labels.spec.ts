import { expect, MARKUP, test } from "./fixture.ts";
import { button, field } from "./form.ts";

const EDIT = "Edit name, tags, note and pin";

test("an ended job gets a name, tags, a note and a pin", async ({ page, cluster }) => {
  const id = await cluster.submit("true");
  await cluster.muster("wait", id);
  await page.goto(`/jobs/${id}`);
  await button(page, EDIT).click();
  await field(page, "Name").fill("keeper");
  await field(page, "Tags").fill("paper, a/b");
  await field(page, "Note").fill(`${MARKUP}\nsecond line`);
  await field(page, "Pinned").check();
  await button(page, "Save").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("a/b");
  await field(page, "Tags").fill("paper v2");
  await button(page, "Save").click();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("keeper");
  await expect(page.locator(".tag")).toHaveText(["paper", "v2"]);
  await expect(page.locator(".job-note")).toHaveText(`${MARKUP}\nsecond line`);
  await expect(page.locator(".job-header .badge")).toHaveText(["Succeeded", "Pinned"]);
  await button(page, "Remove").click();
  await button(page, "Remove the job").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("is pinned");
  await button(page, "Go back").click();

  await button(page, EDIT).click();
  await field(page, "Tags").fill("");
  await field(page, "Pinned").uncheck();
  await button(page, "Save").click();
  await expect(page.locator(".tag")).toHaveCount(0);
  await button(page, "Remove").click();
  await button(page, "Remove the job").click();
  await expect(page.getByText("The job was removed.")).toBeVisible();
});

test("editing a running job leaves what was changed elsewhere meanwhile", async ({
  page,
  cluster,
}) => {
  const id = await cluster.submit("sleep 600");
  await cluster.waitForState(id, "RUNNING");
  await page.goto(`/jobs/${id}`);
  await button(page, EDIT).click();
  await cluster.muster("change", id, "--note", "from a shell");
  await field(page, "Tags").fill("watched");
  await button(page, "Save").click();
  await expect(page.locator(".tag")).toHaveText("watched");
  await expect(page.locator(".job-note")).toHaveText("from a shell");
});

test("a tag leads to the jobs that have it, and a second narrows them", async ({
  page,
  cluster,
}) => {
  const red = await cluster.submit("true", "--tag", "red");
  const both = await cluster.submit("true", "--tag", "red", "--tag", "round");
  const round = await cluster.submit("true", "--tag", "round");
  const ids = page.locator("td.job-id");
  await page.goto(`/jobs/${red}`);
  await page.getByRole("link", { name: "red", exact: true }).click();
  await expect(ids).toHaveText([both, red]);
  await page.getByRole("link", { name: "round", exact: true }).click();
  await expect(page).toHaveURL("/jobs?tag=red,round");
  await page.reload();
  await expect(ids).toHaveText([both]);
  await button(page, "Stop filtering by the tag red").click();
  await expect(ids).toHaveText([round, both]);
});

test("a job links to its W&B run, once", async ({ page, cluster }) => {
  const run = "https://wandb.example/lab/birds/runs/a1";
  const id = await cluster.submit('echo "wandb: View run at $RUN"', "--env", `RUN=${run}`);
  await cluster.muster("wait", id);
  const explained = page.waitForResponse(/ExplainJob/);
  await page.goto(`/jobs/${id}`);
  await (await explained).finished();
  const link = page.getByRole("link", { name: "W&B run" });
  await expect(link).toHaveAttribute("href", run);
  await expect(link).toHaveAttribute("rel", "noopener noreferrer");
  await expect(page.getByRole("main")).not.toContainText("its W&B run is at");
});
