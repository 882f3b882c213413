import { expect, test } from "./fixture.ts";
import { button } from "./form.ts";

test("storage names the largest job, and removing it frees its files", async ({
  page,
  cluster,
}) => {
  const metric = `echo '{"metrics": {"loss": 1}}' >> "$MUSTER_EVENTS"`;
  const script = `head -c 64M /dev/urandom > outputs/model; echo trained; ${metric}`;
  const heavy = await cluster.submit(script, "--name", "heavy");
  const light = await cluster.submit(metric, "--name", "light");
  const held = await cluster.submit("true", "--hold");
  await cluster.muster("wait", heavy, light);
  await page.goto(`/jobs/${held}`);
  await expect(button(page, "Cancel")).toBeVisible();
  await expect(button(page, "Remove")).toHaveCount(0);

  await page.keyboard.press("6");
  await expect(page.locator(".totals")).toContainText("Free on the scheduler's disk");
  const largest = page.getByRole("table", { name: "Largest jobs and data sets" });
  await expect(largest.getByRole("row", { name: "heavy" })).toContainText("64 MiB");
  await largest.getByRole("link", { name: "heavy" }).click();
  await button(page, "Remove").click();
  await button(page, "Go back").click();
  expect(await cluster.muster("logs", heavy)).toBe("trained");
  await button(page, "Remove").click();
  await button(page, "Remove the job").click();
  await expect(page.getByText("That freed 64 MiB.")).toBeVisible();
  await expect(page.getByText(`job ${heavy} was removed`)).toBeVisible();

  await page.goto(`/compare?ids=${heavy},${light}`);
  await expect(page.locator(".curves")).toContainText("loss");
  await page.goto("/storage");
  await expect(largest).toBeVisible();
  await expect(largest).not.toContainText("heavy");

  await page.goto("/jobs");
  for (const id of [light, held])
    await page.getByLabel(`Select job ${id}`, { exact: true }).check();
  await button(page, "Remove jobs").click();
  await expect(page.getByRole("dialog", { name: `Remove job ${light}?` })).toBeVisible();
  await button(page, "Remove the job").click();
  await expect(page.getByText("The jobs were removed.")).toBeVisible();
  await expect(cluster.muster("logs", light)).rejects.toThrow("was removed");
});
