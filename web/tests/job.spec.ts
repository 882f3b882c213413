import { expect, test } from "./fixture.ts";
import { button, field, send } from "./form.ts";

const STATE = ".job-header .badge";

test("a job is released, held again and cancelled", async ({ page, cluster }) => {
  const id = await cluster.submit("sleep 600", "--hold");
  const click = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await page.goto(`/jobs/${id}`);
  await expect(page.locator(".job-why")).toContainText(`muster release ${id}`);
  await click("Release");
  await expect(page.locator(STATE)).toHaveText("Running");
  await click("Hold");
  await click("Stop and hold");
  await expect(page.locator(STATE)).toHaveText("Held");
  await click("Release");
  await click("Cancel");
  await click("Go back");
  await expect(page.locator(STATE)).toHaveText("Running");
  await click("Cancel");
  await click("Cancel the job");
  await expect(page.locator(STATE)).toHaveText("Cancelled");
  expect((await cluster.show(id)).state).toBe("CANCELLED");
});

test("a failed job says why, and is rerun afresh or from its checkpoint", async ({
  page,
  cluster,
}) => {
  const id = await cluster.submit(
    `if [ -n "$MUSTER_RESUME_FROM" ]; then cat "$MUSTER_RESUME_FROM"; exit; fi
    echo "saved with lr $MUSTER_PARAM_LR" > $MUSTER_CHECKPOINT_DIR/first
    echo '{"checkpoint": "first"}' >> $MUSTER_EVENTS
    echo out of luck; exit 3`,
    ...["--param", "lr=0.25"],
  );
  await cluster.waitForState(id, "FAILED");
  const dialog = page.getByRole("dialog");
  async function openRerun() {
    await page.goto(`/jobs/${id}`);
    await expect(page.locator(".job-why")).toContainText("status 3");
    await expect(page.locator(".log-row")).toHaveText(["out of luck"]);
    await expect(page.locator(".log-row")).toBeInViewport();
    await page.getByRole("button", { name: "Rerun" }).click();
  }

  await openRerun();
  await dialog.getByRole("button", { name: "Rerun" }).click();
  await expect(page).toHaveURL(`/jobs/${Number(id) + 1}`);
  await expect(page.locator(STATE)).toHaveText("Failed");

  await openRerun();
  await dialog.getByLabel("Start from").selectOption("first");
  await dialog.getByRole("button", { name: "Resume" }).click();
  await expect(page.locator(STATE)).toHaveText("Succeeded");
  await expect(page.locator(".log-row")).toHaveText(["saved with lr 0.25"]);
  await expect(page.locator(".attempt")).toContainText("Resumed from checkpoint first.");
});

test("a running job shows what it uses", async ({ page, cluster }) => {
  const id = await cluster.submit("sleep 600", "--gpus", "1");
  await page.goto(`/jobs/${id}?tab=resources`);
  await expect(page.getByRole("table", { name: "Use by node" })).toContainText("fake, so not read");
  await expect(page.getByRole("img", { name: "Memory" })).toHaveAttribute("data-points", /^[1-9]/);
});

test("a range of GPUs is submitted and shown, and a click takes stacks", async ({
  page,
  cluster,
}) => {
  let calls = 0;
  page.on("request", (request) => (calls += Number(request.url().endsWith("/GetStacks"))));
  // The form takes its PATH, and so its Python, from the latest job.
  await cluster.submit("true");
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill(`python -c "import time; print('up'); time.sleep(99)"`);
  await field(page, "GPUs").fill("2-8");
  await field(page, "A process for each GPU").check();
  const id = await send(page);
  await expect(page.locator(".job-byline")).toContainText("4 of 2-8 GPUs");
  await expect(page.locator(".attempt")).toContainText("On 4 GPUs");
  await expect.poll(async () => (await cluster.muster("logs", id)).match(/up/g)?.length).toBe(4);

  await button(page, "Show stacks").click();
  const stacks = page.getByRole("region", { name: "Stacks" });
  await expect(stacks).toContainText("(0-3)");
  await expect(stacks.getByText("<module> (<string>:1)").first()).toBeVisible();

  await page.goto(`/jobs/${id}?tab=resources`);
  await expect(page.getByRole("table", { name: "Use by rank" }).locator("tbody tr")).toHaveCount(4);
  await expect(page.getByRole("img", { name: "Memory by rank" })).toBeVisible();
  await page.goto("/jobs");
  const cell = page.locator(`tr:has([data-job="${id}"]) .job-gpus`);
  await expect(cell).toHaveText("4 of 2-8");
  await cluster.muster("cancel", id);
  await expect(cell).toHaveText("2-8");
  expect(calls).toBe(1);

  for (const [typed, maxGpus] of [
    ["2-8", 8],
    ["2", 0],
    ["", 0],
  ] as const) {
    await page.goto(`/submit?from=${id}`);
    await expect(field(page, "GPUs")).toHaveValue("2-8");
    await field(page, "GPUs").fill(typed);
    if (!typed) await field(page, "A process for each GPU").uncheck();
    expect((await cluster.show(await send(page))).spec.max_gpus ?? 0).toBe(maxGpus);
  }
});

test("an array shows its progress and its elements", async ({ page, cluster }) => {
  const id = await cluster.submit("exit $MUSTER_ARRAY_INDEX", "--array", "0-1");
  await page.goto(`/jobs/${id}`);
  await expect(page.getByRole("img", { name: "1 succeeded, 1 failed" })).toBeVisible();
  await page
    .getByRole("table")
    .locator(`a[href="/jobs/${Number(id) + 2}"]`)
    .first()
    .click();
  await expect(page.locator(".job-byline")).toContainText(`element 1 of job ${id}`);
});
