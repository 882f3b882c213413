import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Cluster } from "./cluster.ts";
import { expect, MARKUP, test } from "./fixture.ts";

/** Runs a job whose outputs are these files, and returns its id. */
async function leave(
  cluster: Cluster,
  files: Record<string, string | Uint8Array>,
  script = "",
  ...options: string[]
) {
  const id = await cluster.submit(
    `cp -r ${cluster.folder(files)}/. outputs; ${script}`,
    ...options,
  );
  await cluster.waitForState(id, "SUCCEEDED");
  return id;
}

/** A report in which each class has 9 images right, and the first has one taken for the second. */
function reportOf(names: string[]): string {
  return JSON.stringify({
    format_version: 1,
    accuracy: 0.9,
    macro_f1: 0.9,
    classes: names.map((name) => ({ name, precision: 1, recall: 1, f1: 1, support: 9 })),
    confusion: names.map((_, row) =>
      names.map((_, column) => (row === column ? 9 : +(row === 0 && column === 1))),
    ),
    worst_mistakes: [{ image: names[0], class: names[0], predicted: names[1], confidence: 0.5 }],
  });
}

test("an output is downloaded byte for byte", async ({ page, cluster }) => {
  const weights = randomBytes(3_000_000);
  const id = await leave(cluster, { "final model/w&1%.bin": weights, "report.json": "[]" });
  await page.goto(`/jobs/${id}?tab=outputs`);
  await page.getByRole("link", { name: "final model" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download w&1%.bin" }).click();
  expect((await download).suggestedFilename()).toBe("w&1%.bin");
  expect(readFileSync(await (await download).path()).equals(weights)).toBe(true);
  await expect(page.getByRole("link", { name: "Results" })).toHaveCount(0);
});

test("a running job shows its last save, and a newer one when asked", async ({ page, cluster }) => {
  const gate = `${cluster.folder({})}/open`;
  const id = await cluster.submit(
    `touch first.pt; until [ -e ${gate} ]; do sleep 0.1; done; touch second.pt; sleep 600`,
  );
  await page.goto(`/jobs/${id}?tab=outputs`);
  await expect(page.getByRole("link", { name: "first.pt", exact: true })).toBeVisible();
  writeFileSync(gate, "");
  await page.getByRole("button", { name: "Show the newer save" }).click();
  await expect(page.getByRole("link", { name: "second.pt", exact: true })).toBeVisible();
});

test("an HTML or SVG output cannot run as the page", async ({ page, cluster }) => {
  const script = `<script>localStorage.setItem("ran", "yes")</script>`;
  const files = {
    "page.html": `<!doctype html>${script}`,
    "drawing.svg": `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`,
  };
  const id = await leave(cluster, files);
  for (const name of Object.keys(files)) {
    await page.goto(`/jobs/${id}?tab=outputs`);
    const link = await page.getByRole("link", { name: `Download ${name}` }).getAttribute("href");
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page.getByRole("dialog")).toContainText(script);

    // Going to its address saves it, even without asking for a download.
    const download = page.waitForEvent("download");
    await page.evaluate(
      (address) => location.assign(address),
      String(link).replace("&download=1", ""),
    );
    expect((await download).suggestedFilename()).toBe(name);
    expect(await page.evaluate(() => localStorage.getItem("ran"))).toBeNull();
  }
});

test("markup in a log, a metric, a parameter, a class and a file's name stays text", async ({
  page,
  cluster,
}) => {
  const fileName = MARKUP.replaceAll("/", "");
  const events = [0, 1].map((step) =>
    JSON.stringify({ step, metrics: { [MARKUP]: step }, params: { [MARKUP]: MARKUP } }),
  );
  const id = await leave(
    cluster,
    {
      [fileName]: "",
      text: MARKUP,
      events: `${events.join("\n")}\n`,
      "report.json": reportOf([MARKUP, "plain"]),
    },
    "cat outputs/text; cat outputs/events >> $MUSTER_EVENTS",
    ...["--name", MARKUP],
  );
  async function expectText(tab: string, text: string, ...selectors: string[]) {
    await page.goto(`/jobs/${id}?tab=${tab}`);
    for (const selector of selectors)
      await expect(page.locator(selector).first()).toContainText(text);
    await expect(page.locator("#injected, img[src=x]")).toHaveCount(0);
  }
  await expectText("", MARKUP, "h1", ".log-row", ".curve figcaption", "aside dt", "aside dd");
  await page.locator(".u-over").hover();
  await expect(page.locator(".chart-readout")).toContainText(MARKUP);
  await expectText("results", MARKUP, ".matrix", ".mistake", ".table");
  await expectText("outputs", fileName, ".table");
});

test("a trained classifier shows its matrix, scores and worst mistakes", async ({
  page,
  cluster,
}) => {
  const mnist = join(import.meta.dirname, "../../examples/mnist");
  await cluster.muster("train", "--data", mnist, "--model", "mlp", "--epochs", "1");
  const [{ id }] = JSON.parse(await cluster.muster("jobs", "--all", "--limit", "1", "--json")) as [
    { id: number },
  ];
  const results = cluster.folder({});
  await cluster.muster("get", String(id), "--to", results);
  const report = JSON.parse(readFileSync(join(results, "report.json"), "utf8")) as {
    confusion: number[][];
    worst_mistakes: unknown[];
  };

  await page.goto(`/jobs/${id}`);
  await page.getByRole("link", { name: "Results" }).click();
  await expect(page.locator(".matrix tbody td")).toHaveText(report.confusion.flat().map(String));
  await expect(
    page.getByRole("table", { name: "Scores of each class" }).locator("tbody tr"),
  ).toHaveCount(10);
  const pictures = page.getByRole("list", { name: "Worst mistakes" }).getByRole("img");
  await expect(pictures).toHaveCount(report.worst_mistakes.length);
  await pictures.last().scrollIntoViewIfNeeded();
  await expect
    .poll(() => pictures.last().evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBeGreaterThan(0);
});

test("the matrix of 500 classes is a picture that can be read cell by cell", async ({
  page,
  cluster,
}) => {
  const names = Array.from({ length: 500 }, (_, index) => `bird${index}`);
  const id = await leave(cluster, { "report.json": reportOf(names) });
  await page.goto(`/jobs/${id}?tab=results`);
  await page.getByRole("img", { name: "Confusion matrix" }).press("ArrowRight");
  await expect(page.locator(".matrix-picture output")).toHaveText(
    "1 of 10 images of bird0 taken for bird1",
  );
  await page.getByRole("button", { name: "Show all 500 classes" }).click();
  await expect(
    page.getByRole("table", { name: "Scores of each class" }).locator("tbody tr"),
  ).toHaveCount(500);
});
