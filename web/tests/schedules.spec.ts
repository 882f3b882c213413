import { expect, test } from "./fixture.ts";
import { button, field, send } from "./form.ts";

test.use({ timezoneId: "Asia/Tokyo" });

test("a schedule and its jobs link to each other", async ({ page, cluster }) => {
  const id = await cluster.submit("sleep 600", "--every", "1h", "--begin", "2s");
  await page.goto(`/jobs/${id}?tab=logs`);
  await expect(page.locator(".job-header .badge")).toHaveText("Scheduled");
  const tabs = page.getByRole("navigation", { name: "Parts of the job" }).getByRole("link");
  await expect(tabs).toHaveText(["Overview", "Details"]);
  await page
    .locator(".facts")
    .getByRole("link", { name: /^job \d+$/ })
    .click();
  await expect(tabs).toContainText(["Logs"]);
  await page.getByRole("link", { name: `schedule ${id}` }).click();

  await button(page, "Hold").click();
  await expect(page.locator(".facts")).toContainText("None while it is held.");
  await button(page, "Cancel").click();
  await expect(page.getByRole("dialog")).toContainText("It will submit no more jobs.");
  await button(page, "Cancel the job").click();
  await expect(page.locator(".job-header .badge")).toHaveText("Cancelled");
  await expect(page.locator(".facts")).not.toContainText("Next job");
});

test("the form makes a schedule in the browser's zone, which can run now or be edited", async ({
  page,
  cluster,
}) => {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill("true");
  await page.getByText("More options", { exact: true }).click();
  await field(page, "Every").fill("0 2 1 1");
  await button(page, "Submit a schedule").click();
  await expect(field(page, "Every")).toHaveAttribute("aria-invalid", "true");
  await field(page, "Every").fill("0 2 1 1 *");
  const id = await send(page, "Submit a schedule");
  await expect(page.locator(".facts")).toContainText(/Asia\/Tokyo.*Jan 1, \d+, 2:00:00.*None yet/);

  await button(page, "Run now").click();
  await page.getByRole("dialog").getByRole("button", { name: "Run now" }).click();
  await expect(page.locator(".job-header .badge")).toHaveText("Succeeded");
  expect((await cluster.show(id)).state).toBe("QUEUED");

  await page.goto(`/submit?from=${id}`);
  await expect(field(page, "Every")).toHaveValue("0 2 1 1 *");
  await expect(page.getByText("This makes a second schedule.")).toBeVisible();
  await field(page, "Time zone").fill("Europe/Paris");
  await send(page, "Submit a schedule");
  await expect(page.locator(".facts")).toContainText("Europe/Paris");
});

test("a schedule of an array shows no elements", async ({ page, cluster }) => {
  const id = await cluster.submit("true", "--every", "0 2 1 1 *", "--array", "1-3");
  await page.goto(`/jobs/${id}`);
  await expect(page.locator(".facts")).toContainText("None yet.");
  await expect(page.locator(".elements")).toHaveCount(0);
  await page.goto(`/jobs?q=${id}`);
  await expect(page.locator(".job-kind")).toHaveText("schedule");
});

test("a time of day is the next one in the browser's zone", async ({ page, cluster }) => {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill("true");
  await page.getByText("More options", { exact: true }).click();
  await field(page, "Not before").fill("02:00");
  const { spec } = await cluster.show(await send(page));
  expect(spec.begin_time).toContain("T17:00:00");
});
