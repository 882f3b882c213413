import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, test as base } from "./fixture.ts";
import { Team } from "./team.ts";

const test = base.extend<object, { team: Team }>({
  team: [
    async ({}, use) => {
      const team = new Team();
      try {
        await team.start();
        await use(team);
      } finally {
        await team.stop();
      }
    },
    { scope: "worker" },
  ],
});

// The team's own authority signed the certificate.
test.use({ ignoreHTTPSErrors: true });

async function openAsAlice(page: Page, team: Team, path: string): Promise<void> {
  const link = new URL(await team.alice.signInLink());
  link.pathname = path;
  await page.goto(link.href);
  await expect(page.getByTitle("Signed in as alice, a member of audio, vision")).toBeVisible();
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test("a job of another queue shows what all may see, and asks for no more", async ({
  visitor,
  team,
}) => {
  const id = await team.admin.submit("echo private", "--hold", "--name", "closed");
  const calls: string[] = [];
  visitor.on("request", (request) => calls.push(...(/JobService\/\w+/.exec(request.url()) ?? [])));
  await openAsAlice(visitor, team, `/jobs/${id}`);

  await expect(visitor.getByText("open only to members of the queue default")).toBeVisible();
  await expect(visitor.getByRole("heading", { name: "Options" })).toBeVisible();
  await expect(visitor.getByRole("main").getByRole("button")).toHaveCount(0);
  expect(new Set(calls)).toEqual(new Set(["JobService/GetJob"]));
});

test("a colleague's job can be rerun, and only one's own cancelled", async ({ visitor, team }) => {
  const theirs = await team.admin.submit("true", "--hold", "--queue", "vision");
  const own = await team.alice.submit("true", "--hold", "--queue", "vision");
  await openAsAlice(visitor, team, `/jobs/${theirs}`);
  await expect(button(visitor, "Rerun")).toBeVisible();
  await expect(button(visitor, "Cancel")).toHaveCount(0);
  await expect(button(visitor, "Release")).toHaveCount(0);
  await expect(button(visitor, "Edit name, tags, note and pin")).toHaveCount(0);

  await visitor.getByRole("link", { name: "Jobs", exact: true }).click();
  await visitor.getByLabel(`Select job ${theirs}`).check();
  await expect(visitor.getByRole("link", { name: "Compare" })).toBeVisible();
  await expect(button(visitor, "Cancel jobs")).toHaveCount(0);
  await visitor.getByLabel(`Select job ${own}`).check();
  await button(visitor, "Cancel jobs").click();
  await button(visitor, "Cancel 1 job").click();
  await team.admin.waitForState(own, "CANCELLED");
});

test("the form submits to a queue of the user's", async ({ visitor, team }) => {
  await openAsAlice(visitor, team, "/submit");
  await expect(visitor.getByLabel("Queue", { exact: true })).toHaveAttribute(
    "placeholder",
    "audio",
  );
  await visitor.getByText("None", { exact: true }).click();
  await visitor.getByLabel("Command").fill("true");
  await button(visitor, "Submit").click();
  await expect(visitor).toHaveURL(/\/jobs\/\d+$/);
  const { spec } = await team.alice.show(visitor.url().split("/").at(-1)!);
  expect(spec.queue).toBe("audio");
});

test("a private job is closed to its own queue", async ({ visitor, team }) => {
  const id = await team.admin.submit("true", "--hold", "--private", "--queue", "vision");
  await openAsAlice(visitor, team, `/jobs/${id}`);
  await expect(visitor.getByText("open only to its owner and admins")).toBeVisible();
});

test("a data set shows its readers, and only its owner can change them", async ({
  visitor,
  team,
}) => {
  const { admin, alice } = team;
  await admin.muster("data", "add", "theirs", admin.folder({ a: "a" }), "--public");
  await alice.muster("data", "add", "own", alice.folder({ b: "b" }));
  await openAsAlice(visitor, team, "/data/theirs");
  await expect(visitor.locator(".facts")).toContainText("Everyone");
  await expect(button(visitor, "Change readers")).toHaveCount(0);

  await openAsAlice(visitor, team, "/data/own");
  await expect(visitor.locator(".facts")).toContainText("The queues audio, vision");
  await button(visitor, "Change readers").click();
  await visitor.getByLabel("audio").uncheck();
  await button(visitor, "Save").click();
  await expect(visitor.locator(".facts")).toContainText("The queue vision");
  await button(visitor, "Change readers").click();
  await button(visitor, "Its owner alone").click();
  await button(visitor, "Save").click();
  await expect(visitor.getByRole("dialog")).toHaveCount(0);
  expect(await alice.muster("data", "list")).toContain("its owner alone");
});

test("a file that holds a secret is withheld from a colleague", async ({ visitor, team }) => {
  await team.addNode();
  const keys = join(team.admin.folder({ keys: "KEY=made-up-value-123456\n" }), "keys");
  const script = 'echo "$KEY" > outputs/config; echo 1 > outputs/score';
  const id = await team.admin.submit(script, "--queue", "vision", "--secret-file", keys);
  await team.admin.muster("wait", id);
  await openAsAlice(visitor, team, `/jobs/${id}`);
  await visitor.getByRole("link", { name: "Outputs" }).click();
  const row = visitor.getByRole("row", { name: "config" });
  await expect(row).toContainText("Withheld");
  await expect(row.getByRole("link")).toHaveCount(0);
  await expect(visitor.getByRole("link", { name: "Download score" })).toBeVisible();
});

test("a model's versions show the jobs that one may read, and link to the others", async ({
  visitor,
  team,
}) => {
  const { admin } = team;
  await team.addNode();
  const ids: string[] = [];
  for (const queue of ["vision", "default"]) {
    const script = `echo ${queue} > outputs/model; echo '{"metrics": {"loss": 0.5}}' >> "$MUSTER_EVENTS"`;
    const id = await admin.submit(script, "--queue", queue, "--name", `in-${queue}`);
    await admin.muster("wait", id);
    await admin.muster("data", "add", "shared-model", `job:${id}`, "--public");
    ids.push(id);
  }
  await openAsAlice(visitor, team, "/data/shared-model");
  await expect(visitor.locator("td.version-maker")).toHaveText([
    `job ${ids[1]}`,
    `job ${ids[0]} in-vision`,
  ]);
  await expect(visitor.locator("td.version-metric")).toHaveText(["–", "0.5"]);

  await visitor.goto(new URL(`/diff?a=${ids[0]}&b=${ids[1]}`, visitor.url()).href);
  await expect(visitor.getByRole("heading", { name: "This could not be read" })).toBeVisible();
});
