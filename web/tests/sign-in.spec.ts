import type { Page } from "@playwright/test";
import { expect, test } from "./fixture.ts";

const views = (page: Page) => page.getByRole("navigation", { name: "Views" });
const door = (page: Page) => page.getByRole("heading", { name: "Sign in to Muster" });

test("a link signs one browser in, once", async ({ visitor, browser, cluster }) => {
  const link = new URL(await cluster.signInLink());
  link.pathname = "/cluster";
  await visitor.goto(link.href);
  await expect(visitor.getByRole("heading", { name: "Cluster" })).toBeVisible();
  await expect(visitor).toHaveURL("/cluster");

  await visitor.goto("about:blank");
  await visitor.goto(link.href);
  await expect(views(visitor)).toBeVisible();

  const stranger = await browser.newPage();
  await stranger.goto(link.href);
  await expect(door(stranger)).toBeVisible();
  await expect(stranger.locator(".notice")).toContainText("muster web");
  await stranger.close();
});

test("a pasted token signs in, and signing out ends the session", async ({
  visitor,
  context,
  cluster,
}) => {
  await visitor.goto("/jobs?state=failed");
  await expect(visitor.getByText("muster web", { exact: true })).toBeVisible();
  await visitor.getByLabel("Or paste your token").fill("not-the-token");
  await visitor.keyboard.press("Enter");
  await expect(visitor.getByRole("alert")).toContainText("token");

  await visitor.getByLabel("Or paste your token").fill(` ${cluster.token} `);
  await visitor.keyboard.press("Enter");
  await expect(views(visitor)).toBeVisible();
  await expect(visitor).toHaveURL("/jobs?state=failed");

  const otherTab = await context.newPage();
  await otherTab.goto("/");
  await expect(views(otherTab)).toBeVisible();
  const saved = await context.storageState();
  expect(JSON.stringify(saved)).not.toContain(cluster.token);

  await visitor.getByRole("button", { name: "Sign out" }).click();
  await expect(door(visitor)).toBeVisible();
  await expect(door(otherTab)).toBeVisible();
  await otherTab.close();

  // A copy of the old cookie and key is worth nothing now.
  await context.addCookies(saved.cookies);
  await visitor.evaluate(
    (items) => {
      for (const { name, value } of items) localStorage.setItem(name, value);
    },
    saved.origins.flatMap((origin) => origin.localStorage),
  );
  await visitor.reload();
  await expect(door(visitor)).toBeVisible();
});

test("the theme is the system's until another is chosen", async ({ page }) => {
  const root = page.locator("html");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(root).toHaveAttribute("data-theme", "dark");
  await page.getByRole("button", { name: "Switch to the light theme" }).click();
  await page.reload();
  await expect(views(page)).toBeVisible();
  await expect(root).toHaveAttribute("data-theme", "light");
});
