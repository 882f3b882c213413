import { randomBytes, createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "./fixture.ts";
import { button, field, submit } from "./form.ts";

test("a folder runs without its ignored files, and is not sent twice", async ({
  page,
  cluster,
}) => {
  const folder = cluster.folder({
    "list.sh": "#!/bin/sh\nfind . -type f ! -name '.*' | sort; cat data/*\n",
    ".gitignore": "*.log\nvenv/\n",
    "lib/.musterignore": "!kept.log\n",
    "lib/kept.log": "",
    "lib/dropped.log": "",
    "venv/python": "",
    ".git/HEAD": "",
  });
  await cluster.muster("data", "add", "submit-words", cluster.folder({ a: "from the data set" }));
  let uploads = 0;
  page.on("request", (request) => (uploads += Number(request.url().endsWith("/UploadBlobs"))));

  for (const name of ["first", "second"]) {
    await page.goto("/submit?data=submit-words");
    await field(page, "Code folder").setInputFiles(folder);
    await expect(field(page, "Notes on the code")).toContainText("venv/");
    await field(page, "Command").fill("./list.sh");
    await field(page, "GPUs").fill("1");
    await field(page, "Name").fill(name);
    const { id, log } = await submit(page, cluster);
    expect(log).toBe("./lib/kept.log\n./list.sh\nfrom the data set");
    expect((await cluster.show(id)).spec).toMatchObject({ name, gpus: 1 });
    expect(uploads).toBe(1);
  }
});

test("a file larger than a request arrives whole", async ({ page, cluster }) => {
  const content = randomBytes(65 * 2 ** 20);
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Input folder").setInputFiles(cluster.folder({ big: content }));
  await field(page, "Command").fill("sha256sum data/big");
  const { log } = await submit(page, cluster);
  expect(log).toContain(createHash("sha256").update(content).digest("hex"));
});

test("bad input gets a sentence beside its field, and nothing is lost", async ({ page }) => {
  await page.goto("/submit");
  await field(page, "Command").fill("true");
  await field(page, "GPUs").fill("two");
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toHaveText([/Choose a folder/, /'two'/]);
  await expect(field(page, "GPUs")).toBeFocused();

  await button(page, "None").click();
  await field(page, "GPUs").fill("1");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await field(page, "Queue").fill("nowhere");
  await button(page, "Submit").click();
  await expect(page.locator(".field", { hasText: "no queue 'nowhere'" })).toContainText("Queue");
  await expect(field(page, "Command")).toHaveValue("true");
});

test("a refusal that names no field is shown whole", async ({ page }) => {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill("true");
  const headers = {
    "content-type": "application/grpc-web+proto",
    "grpc-status": "3",
    "grpc-message": "gpus: not today",
  };
  await page.route("**/SubmitJob", (route) => route.fulfill({ headers }));
  await button(page, "Submit").click();
  await expect(page.locator("footer").getByRole("alert")).toHaveText("gpus: not today");
});

test("filling the form takes its complaints away", async ({ page, cluster }) => {
  const id = await cluster.submit("true");
  await page.goto("/submit");
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toHaveCount(2);
  await page.getByPlaceholder("An earlier job's id").fill(id);
  await page.keyboard.press("Tab");
  await expect(field(page, "Command")).toHaveValue(/true/);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("submitting again after a lost reply makes no second job", async ({ page, cluster }) => {
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Command").fill("true");
  await field(page, "Name").fill("only-once");
  await page.getByText("More options").last().click();
  await field(page, "Not before").fill("1s");
  await page.route("**/SubmitJob", (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await button(page, "Submit").click();
  await expect(page.getByRole("alert")).toContainText("Submit again");
  const once = async () => (await cluster.muster("jobs", "--all")).match(/only-once/g);
  expect(await once()).toHaveLength(1);
  await submit(page, cluster);
  expect(await once()).toHaveLength(1);
});

test("an earlier job fills the form, with its rarer options too", async ({ page, cluster }) => {
  const folder = cluster.folder({ "say.sh": 'echo "old code $1"' });
  const options = ["--param", "word=before", "--no-requeue", "--", "sh", "say.sh", "{word}"];
  const earlier = await cluster.musterIn(folder, "submit", ...options);
  await page.goto(`/submit?from=${earlier}`);
  await expect(field(page, "Command")).toHaveValue("sh say.sh {word}");
  await expect(field(page, "Never requeued")).toBeChecked();
  await field(page, "Parameters").fill("word=after");
  const { id, log } = await submit(page, cluster);
  expect(log).toBe("old code after");
  const before = (await cluster.show(earlier)).spec;
  expect((await cluster.show(id)).spec).toEqual({ ...before, params: { word: "after" } });
});

test("a job file in the folder fills the form, and a bad one says why", async ({
  page,
  cluster,
}) => {
  const folder = cluster.folder({
    "bad.yaml": "command: x\ngpsu: 1\n",
    "job.yaml": "command: cat notes/a code.txt\ngpus: 2\ninput: {notes: ./texts}\n",
    "texts/a": "input, ",
    "code.txt": "code",
  });
  await page.goto("/submit");
  await field(page, "Experiment").fill("typed-first");
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Job file in the folder").selectOption("bad.yaml");
  await expect(page.getByRole("alert")).toContainText("gpsu");
  await field(page, "Job file in the folder").selectOption("job.yaml");
  await expect(field(page, "GPUs")).toHaveValue("2");
  const { id, log } = await submit(page, cluster);
  expect(log).toBe("input, code");
  expect((await cluster.show(id)).spec).toMatchObject({ gpus: 2, experiment: "typed-first" });
});

test("a pipeline's jobs can be changed, and take each other's outputs", async ({
  page,
  cluster,
}) => {
  const folder = cluster.folder({
    "steps.yaml": `jobs:
  make: {command: "cp seed outputs/made"}
  use: {command: "false", input: {got: "job:make"}}`,
    seed: "handed on",
  });
  await page.goto("/submit");
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Job file in the folder").selectOption("steps.yaml");
  await button(page, "use").click();
  await field(page, "Command").fill("cat got/made");
  await button(page, "Submit 2 jobs").click();
  await page.waitForURL("/jobs");
  const [last] = JSON.parse(await cluster.muster("jobs", "--all", "--json")) as { id: number }[];
  await cluster.muster("wait", String(last!.id));
  expect(await cluster.muster("logs", String(last!.id))).toBe("handed on");
});

test("a Slurm script runs with its variables", async ({ page, cluster }) => {
  const folder = cluster.folder({
    "train.sbatch": `#!/bin/sh
#SBATCH --job-name=from-slurm --gres=gpu:1 --mail-type=END
echo "$SLURM_JOB_NAME has $SLURM_GPUS_ON_NODE" > outputs/said
`,
  });
  await page.goto("/submit");
  await button(page, "None").click();
  await field(page, "Job file").setInputFiles(join(folder, "train.sbatch"));
  await expect(field(page, "Notes on the job file")).toContainText("mail-type");
  await expect(field(page, "GPUs")).toHaveValue("1");
  await expect(field(page, "GPUs")).toBeDisabled();
  const { id } = await submit(page, cluster);
  await page.goto(`/jobs/${id}?tab=outputs&file=said`);
  await expect(page.getByRole("dialog")).toContainText("from-slurm has 1");
});

test("an Azure ML file's cloud data is mapped by an option", async ({ page, cluster }) => {
  await cluster.muster("data", "add", "submit-azure", cluster.folder({ rows: "mapped " }));
  const folder = cluster.folder({
    "job.yml": `$schema: https://azuremlschemas.azureedge.net/latest/commandJob.schema.json
code: src
command: sh read.sh \${{inputs.table}} \${{inputs.epochs}}
inputs:
  epochs: 3
  table: {type: uri_folder, path: "azureml://datastores/blob/paths/table"}
compute: azureml:gpu-cluster
`,
    "src/read.sh": 'cat "$1/rows"; echo "$2"',
  });
  await page.goto("/submit");
  await field(page, "Job file").setInputFiles(join(folder, "job.yml"));
  await field(page, "Code folder").setInputFiles(folder);
  await field(page, "Options for the file").fill("--input table=submit-azure");
  await field(page, "Options for the file").press("Enter");
  await expect(field(page, "Source of input 1")).toHaveValue("submit-azure");
  await expect(field(page, "Notes on the job file")).toContainText("gpu-cluster");
  expect((await submit(page, cluster)).log).toBe("mapped 3");
});
