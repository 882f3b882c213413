import type { Page } from "@playwright/test";
import type { Cluster } from "./cluster.ts";

export const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });

export const button = (page: Page, name: string | RegExp) =>
  page.getByRole("main").getByRole("button", { name, exact: true });

/** Submits the form, and returns the job's id. */
export async function send(page: Page, label: string | RegExp = "Submit"): Promise<string> {
  await button(page, label).click();
  await page.waitForURL(/\/jobs\/\d+/);
  return /\/jobs\/(\d+)/.exec(page.url())![1]!;
}

/** Submits the form, and returns the job's id and its log once it has succeeded. */
export async function submit(page: Page, cluster: Cluster, label?: string | RegExp) {
  const id = await send(page, label);
  await cluster.muster("wait", id);
  return { id, log: await cluster.muster("logs", id) };
}
