import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import type { Page } from "@playwright/test";
import { SubmitJobRequestSchema } from "../src/gen/muster/v1/job_service_pb.ts";
import { expect, test } from "./fixture.ts";
import { button, field, send, submit } from "./form.ts";

const FRAME_HEADER_BYTES = 5;

async function openForm(page: Page, command: string): Promise<void> {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill(command);
  await page.getByText("More options", { exact: true }).click();
}

/** Submits the form, and returns what it sent. Whether the nodes have uv or conda does not matter. */
async function sentSpec(page: Page) {
  const answer = page.waitForResponse(/SubmitJob/);
  await button(page, "Submit").click();
  const frame = (await answer).request().postDataBuffer()!;
  return fromBinary(SubmitJobRequestSchema, frame.subarray(FRAME_HEADER_BYTES)).spec!;
}

test("labels are sent, and an address that cannot be told is refused at its field", async ({
  page,
  cluster,
}) => {
  await openForm(page, "true");
  await field(page, "Tags").fill("a, b");
  await field(page, "Note").fill("one, two\nthree");
  await field(page, "Pinned").check();
  await field(page, "Notify").fill("someone@example.invalid");
  await field(page, "Notify on").fill("start, fail");
  await button(page, "Submit").click();
  await expect(field(page, "Notify")).toHaveAttribute("aria-invalid", "true");
  await expect(page.getByRole("alert")).toContainText("sends no mail");
  await field(page, "Notify").fill("");
  await field(page, "Notify on").fill("");
  const { spec } = await cluster.show(await send(page));
  expect(spec).toMatchObject({ tags: ["a", "b"], note: "one, two\nthree", pin: true });
});

test("a project needs its lock file in the code", async ({ page, cluster }) => {
  await openForm(page, "true");
  await field(page, "Submitted held").check();
  await field(page, "uv project").check();
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toContainText("no uv.lock");
  await page.getByRole("group", { name: "Code from" }).getByRole("button").first().click();
  await field(page, "Code folder").setInputFiles(
    cluster.folder({ "uv.lock": "", "pyproject.toml": "" }),
  );
  expect((await sentSpec(page)).uv).toBe(true);
});

test("a file of packages is sent by its path in the snapshot", async ({ page, cluster }) => {
  const folder = cluster.folder({
    "job.yaml": "command: 'true'\nhold: true\ncode: src\nconda: src/deps/gpu.txt\n",
    "src/deps/gpu.txt": "-r base.txt\n",
    "src/deps/base.txt": "numpy\n",
  });
  await page.goto("/submit");
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Job file").setInputFiles(join(folder, "job.yaml"));
  await expect(field(page, "Command")).toHaveValue("true");
  expect((await sentSpec(page)).condaFile).toBe("deps/gpu.txt");
});

test("jobs are awaited and taken as inputs by name, typed or from a file", async ({
  page,
  cluster,
}) => {
  const first = await cluster.submit("true", "--name", "first step");
  await cluster.submit("echo made > outputs/model", "--name", "maker");
  const job = {
    command: "cat $MUSTER_INPUT_MODEL/model",
    after: "first step",
    input: { model: "job:last" },
  };
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Job file").setInputFiles(
    join(cluster.folder({ "job.yaml": JSON.stringify(job) }), "job.yaml"),
  );
  await expect(field(page, "After the success of")).toHaveValue("first step");
  await field(page, "After the end of").fill("nobody");
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toContainText("nobody");
  await field(page, "After the end of").fill("maker");
  const { id, log } = await submit(page, cluster);
  expect(log).toBe("made");
  expect(JSON.stringify((await cluster.show(id)).spec.after)).toMatch(
    new RegExp(`"job":"?${first}\\b`),
  );
});
