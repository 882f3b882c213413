import { expect, test } from "./fixture.ts";
import { gate } from "./gates.ts";

const report = (step: number, metrics: string) =>
  `echo '{"step": ${step}, "metrics": {${metrics}}}' >> $MUSTER_EVENTS`;

test("a curve grows, and outlives values that are not numbers", async ({ page, cluster }) => {
  const more = gate(cluster);
  const lines = (from: number, ...values: string[]) =>
    values.map((value, index) => report(from + index, `"loss": ${value}`)).join("; ");
  const id = await cluster.submit(
    `${lines(0, "4", "2")}; ${more.wait}; ${lines(2, "1e300", "0", "Infinity", "NaN")}; sleep 600`,
  );
  await page.goto(`/jobs/${id}?tab=metrics`);
  const chart = page.getByRole("img", { name: "loss" });
  await expect(chart).toHaveAttribute("data-points", "2");
  more.open();
  await expect(chart).toHaveAttribute("data-points", "6");
  await page.getByRole("button", { name: "Log scale" }).click();
  await expect(page.locator(".curve-last")).toHaveText("NaN");
  await chart.locator(".u-over").hover({ position: { x: 2, y: 50 } });
  await expect(page.locator(".chart-readout")).toHaveText(/step 0\s*loss\s*4$/);
});

test("zooming into a thinned curve brings every point", async ({ page, cluster }) => {
  const id = await cluster.submit(
    String.raw`seq 0 99999 | sed 's/.*/{"step": &, "metrics": {"loss": &.5}}/' >> $MUSTER_EVENTS`,
  );
  await cluster.waitForState(id, "SUCCEEDED");
  await page.goto(`/jobs/${id}?tab=metrics`);
  await expect(page.locator(".curve")).toHaveAttribute("data-total", "100000");
  const chart = page.getByRole("img", { name: "loss" });
  expect(Number(await chart.getAttribute("data-points"))).toBeLessThan(5000);

  // From 100,000 steps to 3, around step 49,999.5.
  for (let i = 0; i < 15; i++) await chart.press("+");
  const plot = chart.locator(".u-over");
  const { width = 0 } = (await plot.boundingBox()) ?? {};
  await plot.hover({ position: { x: width * 0.34, y: 50 } });
  await expect(page.locator(".chart-readout-title")).toHaveText("step 49,999");
  await plot.dblclick();
  await expect(chart).not.toHaveAttribute("data-range");
});

test("hundreds of metrics show a few at a time, and can be filtered", async ({ page, cluster }) => {
  const metrics =
    [...Array(300).keys()].map((layer) => `"gradient/${layer}": 1`).join() + `, "loss": 1`;
  const id = await cluster.submit(`${report(0, metrics)}; ${report(0, metrics)}`);
  await page.goto(`/jobs/${id}?tab=metrics`);
  const cards = page.locator(".curve");
  await expect(cards).toHaveCount(12);
  await expect(cards.first()).toHaveText(/^loss\s*in the order reported/);
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(cards).toHaveCount(24);
  await page.getByRole("searchbox", { name: "Filter the metrics" }).fill("/299");
  await expect(cards).toHaveText([/^gradient\/299/]);
  await page.getByRole("button", { name: "Log scale" }).click();
  await page.reload();
  await expect(cards).toHaveText([/^gradient\/299/]);
  await expect(page.getByRole("button", { name: "Log scale", pressed: true })).toBeVisible();
});
