import { execFileSync } from "node:child_process";
import { symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "./fixture.ts";
import { button, field, submit } from "./form.ts";

for (const how of ["from the list", "alone"]) {
  test(`a job file below the folder, picked ${how}, runs as with the CLI`, async ({
    page,
    cluster,
  }) => {
    const folder = cluster.folder({
      "configs/job.yaml": "command: cat code.txt notes/a\ninput: {notes: ./texts}\n",
      "configs/texts/a": "beside the file",
      "texts/a": "input",
      "code.txt": "code, ",
    });
    await page.goto("/submit");
    await field(page, "Code folder").setInputFiles(folder);
    if (how === "alone")
      await field(page, "Job file").setInputFiles(join(folder, "configs/job.yaml"));
    else await field(page, "Job file in the folder").selectOption("configs/job.yaml");
    await expect(page.getByText("Filled from").locator("..")).toContainText("configs/job.yaml");
    await expect(field(page, "Command")).toHaveValue("cat code.txt notes/a");
    await expect(page.locator(".input-source")).toContainText("./texts");
    expect((await submit(page, cluster)).log).toBe("code, input");
  });
}

test("a job file is not taken for another of its name and size", async ({ page, cluster }) => {
  const azure = (word: string) =>
    `$schema: https://azuremlschemas.azureedge.net/latest/commandJob.schema.json\ncode: src\ncommand: cat who # ${word}\n`;
  const folder = cluster.folder({
    "a/job.yml": azure("a"),
    "a/src/who": "a",
    "b/job.yml": azure("b"),
    "b/src/who": "b",
  });
  for (const name of ["a", "b"]) {
    await page.goto("/submit");
    await field(page, "Code folder").setInputFiles(folder);
    await field(page, "Job file").setInputFiles(join(folder, name, "job.yml"));
    await expect(page.locator(".snapshot")).toContainText(`${name}/src`);
    expect((await submit(page, cluster)).log).toBe(name);
  }
});

test("a repository sends what git sees, with its times, and says what stays home", async ({
  page,
  cluster,
}) => {
  const folder = cluster.folder({
    ".gitignore": "*.bin\n",
    "tracked.bin": "",
    "other.bin": "",
    ".env": "KEY=made-up",
    "muster/clusters/lab.json": '{"address": "head:7700", "token": "made-up"}',
  });
  symlinkSync("nowhere", join(folder, "shortcut"));
  utimesSync(join(folder, "tracked.bin"), 1_600_000_000, 1_600_000_000);
  execFileSync("git", ["init", "--quiet"], { cwd: folder, stdio: "pipe" });
  execFileSync("git", ["add", "--force", "tracked.bin", "shortcut"], { cwd: folder });
  await page.goto("/submit");
  await expect(field(page, "Code")).toContainText("cannot see links, empty folders, permissions");
  await field(page, "Code folder").setInputFiles(folder);
  for (const words of [
    "credentials: .env",
    "travel: muster/clusters/lab.json",
    "links: shortcut",
  ]) {
    await expect(field(page, "Notes on the code")).toContainText(words);
  }
  await field(page, "Input folder").setInputFiles(cluster.folder({ a: "", ".netrc": "" }));
  await expect(field(page, "Notes on input 1")).toContainText("credentials: .netrc");
  await field(page, "Command").fill("find -L . -type f | LC_ALL=C sort; stat -c %Y tracked.bin");
  expect((await submit(page, cluster)).log).toBe(
    "./.gitignore\n./data/a\n./tracked.bin\n1600000000",
  );
});

test("secret files become variables, stay out of the code, and show by name alone", async ({
  page,
  cluster,
}) => {
  const folder = cluster.folder({
    "job.yaml": "command: sh run.sh\nsecret_file: named.txt\n",
    "named.txt": "FIRST=made-up-first\n",
    "picked.txt": "SECOND=made-up-second-key\n",
    "run.sh": 'echo "${#FIRST} ${#SECOND}" *.txt data/*.txt',
  });
  await page.goto("/submit");
  await field(page, "Secret file").setInputFiles(join(folder, "picked.txt"));
  await page.getByLabel("Private").check();
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Job file in the folder").selectOption("job.yaml");
  await expect(field(page, "Notes on the code")).toContainText("secrets: named.txt, picked.txt");
  await field(page, "Input folder").setInputFiles(folder);
  const { id, log } = await submit(page, cluster);
  expect(log).toBe("13 18 *.txt data/*.txt");

  await page.goto(`/jobs/${id}?tab=details`);
  await expect(page.locator(".job-header")).toContainText("Private");
  await expect(page.getByRole("main")).toContainText("FIRST, SECOND");
  await expect(page.getByRole("main")).not.toContainText("made-up");

  await page.getByRole("link", { name: "Edit and submit" }).click();
  await expect(field(page, "Also sent")).toContainText("FIRST");
  await expect(page.getByLabel("Private")).toBeChecked();
  expect((await submit(page, cluster)).log).toBe(log);
  await page.goto(`/submit?from=${id}`);
  await button(page, `Remove secrets of job ${id}`).click();
  expect((await submit(page, cluster)).log).toBe("0 0 *.txt data/*.txt");
});
