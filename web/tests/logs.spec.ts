import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, test } from "./fixture.ts";
import { gate } from "./gates.ts";

const rows = (page: Page) => page.locator(".log-scroll .log-row");
const row = (page: Page, text: string) => rows(page).getByText(text, { exact: true });
const numbers = (last: number) =>
  Array.from({ length: last }, (_, index) => `${index + 1}\n`).join("");

async function downloadLog(page: Page): Promise<string> {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download the log" }).click();
  return readFileSync(await (await download).path(), "utf8");
}

test("progress bars and colours are drawn live, as a terminal would", async ({ page, cluster }) => {
  const more = gate(cluster);
  const id = await cluster.submit(
    String.raw`printf '\033[1;38;2;10;200;30mgreen\033[0m \377\n\repoch 1\n\rbatch 10 of 99 \342\226'
    ${more.wait}
    printf '\210\r\033[Kbatch 99 \342\226\210\033[A\repoch 2'; sleep 600`,
  );
  await page.goto(`/jobs/${id}?tab=logs`);
  await expect(rows(page)).toHaveText(["green \ufffd", "epoch 1", "batch 10 of 99"]);
  await expect(row(page, "green")).toHaveCSS("color", "rgb(10, 200, 30)");
  await expect(row(page, "green")).toHaveCSS("font-weight", "700");
  more.open();
  await expect(rows(page)).toHaveText(["green \ufffd", "epoch 2", "batch 99 █"]);
});

test("a log follows its end until the reader scrolls away", async ({ page, cluster }) => {
  const [second, third] = [gate(cluster), gate(cluster)];
  const id = await cluster.submit(
    `seq 500; ${second.wait}; seq 501 1000; ${third.wait}; seq 1001 1500`,
  );
  await page.goto(`/jobs/${id}?tab=logs`);
  await expect(row(page, "500")).toBeInViewport();
  second.open();
  await expect(row(page, "1000")).toBeInViewport();

  await page.getByRole("region", { name: "Log" }).hover();
  await page.mouse.wheel(0, -900);
  await expect(row(page, "940")).toBeInViewport();
  const content = page.locator(".log-content");
  const height = await content.evaluate((element) => element.clientHeight);
  third.open();
  await expect
    .poll(() => content.evaluate((element) => element.clientHeight))
    .toBeGreaterThan(height);
  await expect(row(page, "940")).toBeInViewport();
  await page.getByRole("button", { name: "To the end" }).click();
  await expect(row(page, "1500")).toBeInViewport();
});

test("a long log opens at its end, and is searched and downloaded whole", async ({
  page,
  cluster,
}) => {
  const id = await cluster.submit("seq 2000000");
  await cluster.waitForState(id, "SUCCEEDED");
  await page.goto(`/jobs/${id}?tab=logs`);
  await expect(row(page, "2000000")).toBeInViewport();
  await expect(page.getByRole("button", { name: "Load all" })).toBeVisible();

  const search = page.getByRole("searchbox", { name: "Search the log" });
  const selected = rows(page).filter({ has: page.locator("mark[aria-current=true]") });
  await search.fill("234567");
  await expect(page.locator(".log output")).toHaveText("1 of 2");
  await expect(selected).toHaveText("234567");
  await search.press("Enter");
  await expect(selected).toHaveText("1234567");
  await expect(row(page, "1234568")).toBeInViewport();
  await page.getByRole("button", { name: "Previous match" }).click();
  await expect(row(page, "234568")).toBeInViewport();
  await search.fill("absent");
  await expect(page.locator(".log output")).toHaveText("No matches");

  await page.getByRole("region", { name: "Log" }).press("Home");
  await expect(row(page, "1")).toBeInViewport();
  await page.reload();
  expect((await downloadLog(page)) === numbers(2_000_000)).toBe(true);
});

test("each rank and attempt has its own log", async ({ page, cluster }) => {
  const id = await cluster.submit(
    `echo "rank $RANK, attempt $MUSTER_ATTEMPT"; [ $RANK$MUSTER_ATTEMPT != 01 ]`,
    ...["--gpus", "3", "--ddp", "--retries", "1"],
  );
  await page.goto(`/jobs/${id}`);
  await expect(rows(page)).toHaveText(["rank 0, attempt 2"]);
  await expect(page.getByRole("list", { name: "Attempts" }).getByRole("listitem")).toHaveText([
    /^Attempt 2.*GPU \d/,
    /^Attempt 1.*status 1/,
  ]);
  await page.getByRole("combobox", { name: "Rank" }).selectOption("2");
  await expect(rows(page)).toHaveText(["rank 2, attempt 2"]);
  await page.goto(`/jobs/${id}?tab=logs&attempt=1`);
  await expect(rows(page)).toHaveText(["rank 0, attempt 1"]);
});

test("a log carries on across a restart of the scheduler, with no gap or repeat", async ({
  page,
  cluster,
}) => {
  const [during, written, after] = [gate(cluster), gate(cluster), gate(cluster)];
  const id = await cluster.submit(
    `seq 9; printf 1; ${during.wait}; echo 0; seq 11 15; touch ${written.path}; ${after.wait}; seq 16 20`,
  );
  await page.goto(`/jobs/${id}?tab=logs`);
  await expect(rows(page)).toHaveCount(10);
  await cluster.killScheduler();
  try {
    during.open();
    await expect.poll(written.isOpen).toBe(true);
    await expect(page.locator(".offline")).toBeVisible();
    await expect(rows(page)).toHaveCount(10);
  } finally {
    await cluster.restartScheduler();
  }
  await expect(row(page, "15")).toBeVisible();
  after.open();
  await expect(rows(page)).toHaveText(numbers(20).trim().split("\n"));
  expect(await downloadLog(page)).toBe(numbers(20));
});
