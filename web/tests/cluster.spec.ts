import { expect, test } from "./fixture.ts";

test("the cluster shows who holds each GPU, and queues against their guarantees", async ({
  page,
  cluster,
}) => {
  await cluster.muster("queues", "set", "vision", "--gpus", "1", "--max-gpus", "3");
  await cluster.muster("nodes", "withhold", "node-2", "1", "--reason", "its fan rattles");
  try {
    await page.goto("/cluster?period=1h");
    const gpu = (node: string, index: number) =>
      page.getByRole("article", { name: node }).getByRole("listitem", { name: `GPU ${index}` });
    await expect(gpu("node-1", 0)).toContainText("free");
    await expect(gpu("node-2", 1)).toContainText("its fan rattles");

    const options = ["--name", "borrower", "--queue", "vision", "--gpus", "2", "--preemptible"];
    const id = await cluster.submit("sleep 600", ...options);
    await expect(gpu("node-1", 0)).toContainText("borrower");
    await expect(gpu("node-1", 1).getByRole("link")).toHaveAttribute("href", `/jobs/${id}`);
    await expect(page.locator(".totals")).toContainText("GPUs in use2 of 4");
    const queue = page.getByRole("row", { name: "vision" });
    await expect(queue.getByRole("cell")).toHaveText(["vision", "", "2", "1", "3", "0"]);
    await expect(queue.getByRole("img")).toHaveAccessibleName(
      "1 GPU within the guarantee, 1 borrowed",
    );

    await page.getByRole("button", { name: "7d" }).click();
    await expect(page).toHaveURL("/cluster?period=7d");
    await expect(page.getByRole("img", { name: "GPUs in use, by queue" })).toBeVisible();
    await expect(page.locator("section", { hasText: "Use over time" })).toContainText("vision");
  } finally {
    await cluster.cancelAll();
    await cluster.muster("queues", "remove", "vision");
    await cluster.muster("nodes", "offer", "node-2");
  }
});
