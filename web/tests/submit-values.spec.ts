import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary, type JsonObject, toJson } from "@bufbuild/protobuf";
import type { Page } from "@playwright/test";
import { JobSpecSchema } from "../src/gen/muster/v1/job_pb.ts";
import { SubmitJobRequestSchema } from "../src/gen/muster/v1/job_service_pb.ts";
import { expect, test } from "./fixture.ts";
import { button, field, submit } from "./form.ts";

const VECTORS = JSON.parse(
  readFileSync(join(import.meta.dirname, "../../tests/vectors/drafts.json"), "utf8"),
) as {
  commands: { line: string; command: string[] }[];
  options: { option: string; value: string; spec?: JsonObject; refused?: string }[];
};

const LABELS: Record<string, string> = {
  memory: "Memory on each node",
  "time-limit": "Time limit",
  env: "Variables",
  array: "Array",
};

/** Submits the form, and returns the spec that it sent. */
async function sentSpec(page: Page): Promise<JsonObject> {
  const sending = page.waitForRequest("**/SubmitJob");
  await button(page, "Submit").click();
  const frame = (await sending).postDataBuffer()!;
  await page.waitForURL(/\/jobs\/\d+/);
  const { spec } = fromBinary(SubmitJobRequestSchema, frame.subarray(5));
  return toJson(JobSpecSchema, spec!, { useProtoFieldName: true }) as JsonObject;
}

async function openHeld(page: Page, command = "true") {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill(command);
  await page.getByText("More options").last().click();
  await field(page, "Submitted held").check();
}

async function fillFrom(page: Page, id: string) {
  await field(page, "Earlier job to fill from").fill(id);
  await page.keyboard.press("Enter");
}

test("the shared vectors' lines become their commands", async ({ page }) => {
  for (const { line, command } of VECTORS.commands) {
    await openHeld(page, line);
    expect((await sentSpec(page)).command, line).toEqual(command);
  }
});

test("the shared vectors' options are read or refused", async ({ page }) => {
  for (const { option, value, spec, refused } of VECTORS.options) {
    await openHeld(page);
    await field(page, LABELS[option]!).fill(value);
    if (spec) {
      expect(await sentSpec(page)).toMatchObject(spec);
    } else {
      await button(page, "Submit").click();
      await expect(
        page.locator(".field", { hasText: LABELS[option]! }).getByRole("alert"),
      ).toContainText(refused!);
    }
  }
});

test("a name with a space, or given twice, is refused, and values keep their spaces", async ({
  page,
}) => {
  await openHeld(page);
  await field(page, "Parameters").fill("lr = 0.1");
  await field(page, "Variables").fill("A=1\nA=2");
  await button(page, "Add an input").click();
  await field(page, "Source of input 1").fill("job:0");
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toHaveText([
    /not a job's id/,
    /A is given twice/,
    /has a space/,
  ]);
  await button(page, "Remove input 1").click();
  await field(page, "Parameters").fill("lr=0.1\n\nprompt=Say: ");
  await field(page, "Variables").fill("A= 1 ");
  expect(await sentSpec(page)).toMatchObject({
    params: { lr: "0.1", prompt: "Say: " },
    env: { A: " 1 " },
  });
});

test.describe("in another zone than the scheduler's", () => {
  test.use({ timezoneId: "Asia/Tokyo" });

  test("each kind of option is sent, shown and filled in again", async ({ page }) => {
    const typed = {
      "Memory on each node": "1G",
      "Never on": "a, b",
      "Hang timeout": "1h30m",
      "No retry on status": "2, 3",
      "Not before": "2030-01-31T18:00:00",
    };
    await openHeld(page);
    for (const [label, text] of Object.entries(typed)) await field(page, label).fill(text);
    await field(page, "Exclusive").check();
    const spec = await sentSpec(page);
    expect(spec).toMatchObject({
      memory_bytes: String(2 ** 30),
      avoid_nodes: ["a", "b"],
      hang_timeout: "5400s",
      no_retry_on: [2, 3],
      begin_time: "2030-01-31T09:00:00Z",
      exclusive: true,
    });

    await page.getByRole("main").getByText("Details", { exact: true }).click();
    for (const text of ["Memory on each node1 GiB", "Hang timeout1h 30m", "Exclusiveyes"]) {
      await expect(page.getByRole("main")).toContainText(text);
    }
    await page.getByRole("link", { name: "Edit and submit" }).click();
    // A rerun starts at once.
    for (const [label, text] of Object.entries({ ...typed, "Not before": "" })) {
      await expect(field(page, label)).toHaveValue(text);
    }
  });
});

test("a value of several lines is shown whole, and can be changed", async ({ page, cluster }) => {
  const options = ["--env", "KEPT=a\r\nb\n", "--env", "TEXT=c\nd", "--env", "PLAIN=e\\n"];
  await page.goto(`/submit?from=${await cluster.submit("true", ...options)}`);
  await expect(field(page, "Variable TEXT")).toHaveValue("c\nd");
  await field(page, "Variable TEXT").fill("c\nd\ne ");
  expect((await sentSpec(page)).env).toEqual({ KEPT: "a\r\nb\n", TEXT: "c\nd\ne ", PLAIN: "e\\n" });
});

test("a job waits for the inputs and the jobs that the form shows, and no others", async ({
  page,
  cluster,
}) => {
  const [stuck, shown] = [
    await cluster.submit("true", "--hold"),
    await cluster.submit("true", "--hold"),
  ];
  const done = await cluster.submit("echo new > outputs/a");
  const earlier = await cluster.submit(
    "cat data/a",
    "--input",
    `data=job:${stuck}`,
    "--after",
    shown,
  );
  await page.goto(`/submit?from=${earlier}`);
  await expect(field(page, "After the success of")).toHaveValue(shown);
  await field(page, "After the success of").fill("");
  await field(page, "Source of input 1").fill(`job:${done}`);
  expect((await submit(page, cluster)).log).toBe("new");
});

test("nothing leaks from one filling into the next", async ({ page, cluster }) => {
  const first = await cluster.submit("echo first", "--env", "OLD=1");
  const second = await cluster.submit("echo second");
  await page.goto(`/submit?from=${second}`);
  await expect(field(page, "Command")).toHaveValue("echo second");
  const untouched = await sentSpec(page);

  await page.goto(`/submit?from=${first}`);
  await expect(field(page, "Variables")).toHaveValue("OLD=1");
  for (const label of ["Name", "GPUs", "Retries", "PATH"]) await field(page, label).fill("1");
  await button(page, "Add an input").click();
  await fillFrom(page, second);
  await expect(field(page, "Command")).toHaveValue("echo second");
  expect(await sentSpec(page)).toEqual(untouched);

  await page.goto(`/submit?from=${first}`);
  await expect(button(page, "An earlier job")).toHaveAttribute("aria-pressed", "true");
  const folder = cluster.folder({ "a.yaml": "command: a\n", "b.yaml": "command: b\n" });
  await field(page, "Job file").setInputFiles(join(folder, "a.yaml"));
  await expect(button(page, "A folder")).toHaveAttribute("aria-pressed", "true");
  await field(page, "Options for the file").fill("--gpus '2'");
  await page.keyboard.press("Enter");
  await expect(field(page, "GPUs")).toHaveValue("2");
  await field(page, "Job file").setInputFiles(join(folder, "b.yaml"));
  await expect(field(page, "Command")).toHaveValue("b");
  await expect(field(page, "GPUs")).toHaveValue("");
});

test("a removed input stays removed when the file is read again", async ({ page, cluster }) => {
  const folder = cluster.folder({
    "job.yaml": "command: echo\ninput: {gone: ./texts}\n",
    "texts/a": "",
  });
  await page.goto("/submit");
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Job file in the folder").selectOption("job.yaml");
  await button(page, "Remove input 1").click();
  await field(page, "Options for the file").fill("--gpus 1");
  await page.keyboard.press("Enter");
  await expect(field(page, "GPUs")).toHaveValue("1");
  expect(await sentSpec(page)).not.toHaveProperty("inputs");
});

test("a parameter follows a changed command, in the form before it is sent", async ({
  page,
  cluster,
}) => {
  const earlier = await cluster.muster(
    "submit",
    "--param",
    "lr=0.01",
    "--",
    "echo",
    "--lr",
    "{lr}",
  );
  await page.goto(`/submit?from=${earlier}`);
  await expect(field(page, "Command")).toHaveValue("echo --lr {lr}");
  await field(page, "Command").fill("echo --lr 0.1");
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toContainText("They now agree");
  await expect(field(page, "Parameters")).toHaveValue("lr=0.1");
  const { id, log } = await submit(page, cluster);
  expect(log).toBe("--lr 0.1");
  expect((await cluster.show(id)).spec.params).toEqual({ lr: "0.1" });
});
