import type { Cluster } from "./cluster.ts";
import { expect, MARKUP, test } from "./fixture.ts";
import { field } from "./form.ts";

const submitWith = (cluster: Cluster, files: Record<string, string>, ...words: string[]) =>
  cluster.musterIn(cluster.folder(files), "submit", ...words);

test("two ticked jobs have a diff, which fits a phone", async ({ page, cluster }) => {
  const long = "x".repeat(300);
  const a = await submitWith(
    cluster,
    { "train.py": "import torch\nlr = 1\n", "old.txt": "gone\n" },
    ...["--param", "lr=1", "--", "echo", "one"],
  );
  const b = await submitWith(
    cluster,
    { "train.py": `import torch\n${MARKUP}\n${long}\n`, "weights.bin": "\0" },
    ...["--param", "lr=2", "--cpus", "2", "--", "echo", long],
  );
  await page.setViewportSize({ width: 390, height: 800 });
  await page.goto("/jobs");
  await field(page, `Select job ${a}`).check();
  await expect(page.getByRole("link", { name: "Diff" })).toHaveCount(0);
  await field(page, `Select job ${b}`).check();
  await page.getByRole("link", { name: "Diff" }).click();
  await expect(page).toHaveURL(`/diff?a=${a}&b=${b}`);

  await expect(page.getByRole("heading", { level: 2 })).toHaveText([
    "Command",
    "Options",
    "Parameters",
    "Code",
  ]);
  const cells = (table: string) => page.getByRole("table", { name: table }).locator("td");
  await expect(cells("Parameters")).toHaveText(["lr", "1", "2"]);
  await expect(cells("Code")).toHaveText(["weights.bin", "–", /^1 ?B/]);
  await expect(page.locator(".patch summary")).toHaveText([/old.txtRemoved/, /train.py\+2 -1/]);
  await expect(page.locator(".patch-line.removed code")).toHaveText(["gone", "lr = 1"]);
  await expect(page.locator(".patch-line.added code")).toHaveText([MARKUP, long]);
  const overflows = await page
    .locator("html, .table, .patch")
    .evaluateAll((all) => all.some((each) => each.scrollWidth > each.clientWidth));
  expect(overflows).toBe(false);

  await page.getByRole("link", { name: "Swap" }).click();
  await expect(cells("Parameters")).toHaveText(["lr", "2", "1"]);
  await field(page, "First job").fill(a);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "No differences were found" })).toBeVisible();
});

test("a comparison leads to the diff of its two best, or of the two that are ticked", async ({
  page,
  cluster,
}) => {
  const ids: string[] = [];
  for (const loss of [1, 2, 3]) {
    ids.push(await cluster.submit(`echo '{"metrics": {"loss": ${loss}}}' >> "$MUSTER_EVENTS"`));
  }
  await cluster.muster("wait", ...ids);
  await page.goto(`/compare?ids=${ids.join()}`);
  await expect(page.getByRole("link", { name: `Diff of ${ids[0]} and ${ids[1]}` })).toBeVisible();
  await field(page, `Draw job ${ids[0]}`).uncheck();
  await page.getByRole("link", { name: `Diff of ${ids[1]} and ${ids[2]}` }).click();
  await expect(page.getByRole("table", { name: "Command" })).toContainText('"loss": 3');
});

test("an address without two jobs says what is wrong", async ({ page }) => {
  await page.goto("/diff?a=x");
  await expect(page.getByRole("heading", { name: "A diff needs two jobs" })).toBeVisible();
  await page.goto("/diff?a=999998&b=999999");
  await expect(page.getByRole("alert")).toContainText("999998");
});
