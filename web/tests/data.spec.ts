import { readFileSync } from "node:fs";
import { expect, MARKUP, test } from "./fixture.ts";

/** A GIF of one pixel. */
const PICTURE = Buffer.from("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=", "base64");

test("a data set has versions, previews and nodes that hold it", async ({ page, cluster }) => {
  const cats = { "cat/1.gif": PICTURE, "cat/2.gif": PICTURE };
  await cluster.muster("data", "add", "pets", cluster.folder(cats));
  const more = { ...cats, "dog/1.gif": PICTURE, "dog/broken.png": "no picture" };
  await cluster.muster("data", "add", "pets", cluster.folder(more));
  await cluster.submit("true", "--input", "data=pets");

  await page.goto("/data");
  await page.getByRole("link", { name: "pets" }).click();
  const samples = page.locator(".samples figure");
  await expect(samples.locator("figcaption a")).toHaveText(["cat", "dog"]);
  await expect(samples.locator("img").first()).toHaveJSProperty("naturalWidth", 1);
  await expect(page.getByRole("img", { name: "broken.png cannot be shown" })).toBeVisible();
  await expect(page.locator(".facts")).toContainText(/Cached on.*node\W?\d/);

  await page.getByRole("link", { name: "Version 1" }).click();
  await expect(samples).toHaveCount(1);
  await samples.getByRole("link", { name: "cat" }).click();
  await page.locator(".picture-grid").getByRole("link", { name: "1.gif" }).click();
  await expect(page.getByRole("dialog", { name: "1.gif" })).toBeVisible();
  await page.keyboard.press("ArrowRight");
  const shown = page.getByRole("dialog", { name: "2.gif" }).locator("img");
  await expect(shown).toHaveJSProperty("naturalWidth", 1);
  await page.keyboard.press("Escape");
  await expect(page).toHaveURL("/data/pets?version=1&folder=cat");
});

test("a preview takes an arrow in the moment that it opens", async ({ page, cluster }) => {
  await cluster.muster(
    "data",
    "add",
    "pair",
    cluster.folder({ "1.gif": PICTURE, "2.gif": PICTURE }),
  );
  await page.goto("/data/pair");
  await page.evaluate(() => {
    new MutationObserver((_, observer) => {
      if (!document.querySelector("dialog[open]")) return;
      observer.disconnect();
      dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    }).observe(document.body, { childList: true, subtree: true });
  });
  await page.locator(".picture-grid").getByRole("link", { name: "1.gif" }).click();
  await expect(page.getByRole("dialog", { name: "2.gif" })).toBeVisible();
});

test("the browser pages, downloads, and shows markup as text", async ({ page, cluster }) => {
  const name = MARKUP.replaceAll("/", "");
  const many = Array.from({ length: 230 }, (_, index) => [`many/${index}`, ""] as const);
  const files = { [`${name}/${name}.html`]: MARKUP, ...Object.fromEntries(many) };
  await cluster.muster("data", "add", "odd-names", cluster.folder(files));

  await page.goto("/data/odd-names?folder=many");
  const rows = page.getByRole("table", { name: "Files" }).locator("tbody tr");
  await expect(rows).toHaveCount(200);
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(rows).toHaveCount(230);

  await page.getByRole("link", { name: "All files" }).click();
  await rows.getByRole("link", { name, exact: true }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: `Download ${name}.html` }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toBe(MARKUP);
  await rows.getByRole("link", { name: `${name}.html`, exact: true }).click();
  await page.reload();
  await expect(page.getByRole("dialog").locator("pre")).toHaveText(MARKUP);
  await expect(page.locator("#injected")).toHaveCount(0);
});

test("a data set leads to the job that it came from", async ({ page, cluster }) => {
  const id = await cluster.submit("echo weights > outputs/model");
  await cluster.muster("wait", id);
  await cluster.muster("data", "add", "trained", `job:${id}`);
  await page.goto("/data/trained");
  await page
    .locator(".facts")
    .getByRole("link", { name: `job ${id}` })
    .click();
  await expect(page).toHaveURL(`/jobs/${id}`);
});

test("a model's versions show their jobs and final metrics", async ({ page, cluster }) => {
  const ids: string[] = [];
  for (const [name, loss] of [
    ["first", 0.25],
    [MARKUP, 0.5],
    ["removed", 1],
  ] as const) {
    const event = JSON.stringify({ metrics: { loss, accuracy: 1 - loss, lr: 3 } });
    const script = `echo ${loss} > outputs/model; echo '${event}' >> "$MUSTER_EVENTS"`;
    const id = await cluster.submit(script, "--name", name);
    await cluster.muster("wait", id);
    await cluster.muster("data", "add", "model", `job:${id}`);
    ids.push(id);
  }
  await cluster.muster("remove", ids[2]!);
  await cluster.muster("data", "add", "model", cluster.folder({ model: "uploaded" }));
  await page.goto("/data/model");
  const table = page.getByRole("table", { name: "Versions" });
  const rows = table.locator("tbody tr");
  await expect(rows.locator(".version-maker")).toHaveText([
    "",
    `job ${ids[2]} removed`,
    `job ${ids[1]} ${MARKUP}`,
    `job ${ids[0]} first`,
  ]);
  await expect(table.locator("th.version-metric")).toHaveText(["accuracy", "loss"]);
  await expect(rows.last().locator(".version-metric")).toHaveText(["0.75", "0.25"]);
  await table.getByRole("button", { name: "loss" }).click();
  await expect(rows.first()).toContainText("Version 1");

  await page.setViewportSize({ width: 390, height: 800 });
  await expect(rows.first().getByText("0.75")).toBeInViewport({ ratio: 1 });
  await rows.first().getByRole("link", { name: "first" }).click();
  await expect(page).toHaveURL(`/jobs/${ids[0]}`);
});
