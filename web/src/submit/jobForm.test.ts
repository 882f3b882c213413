import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { Dependency_Condition, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { TranslateJobFileResponseSchema } from "../gen/muster/v1/web_service_pb";
import { folderWith } from "../snapshot/disk.fixture";
import { FIELDS } from "./fields";
import { newRow } from "./inputs";
import { formOfSpec, formsOfFile, valueOf } from "./jobForm";
import { keptOptions } from "./keptOptions";
import { refilled } from "./refill";

const formWith = (spec: MessageInitShape<typeof JobSpecSchema>) =>
  formOfSpec(create(JobSpecSchema, spec));

test("a spec is shown as it would be typed", () => {
  const form = formWith({
    command: ["python", "-c", "print('a b')", "", "{lr}"],
    memoryBytes: 1536n << 20n,
    timeLimit: { seconds: 91_800n },
    grace: { seconds: 15n },
    noRetryOn: [2, 3],
    nodeLabels: { zone: "a", rack: "1" },
    env: { A: "b ", TEXT: "two\nlines" },
  });
  expect(valueOf(form, "command")).toBe(`python -c 'print('\\''a b'\\'')' '' {lr}`);
  expect(valueOf(form, "memory")).toBe("1536M");
  expect(valueOf(form, "time_limit")).toBe("1d1h30m");
  expect(valueOf(form, "node_label")).toBe("rack=1\nzone=a");
  expect(valueOf(form, "grace")).toBe("");
  expect(valueOf(form, "no_retry_on")).toBe("2, 3");
  expect(valueOf(form, "env")).toBe("A=b ");
  expect(form.longPairs).toEqual([{ option: "env", name: "TEXT", value: "two\nlines" }]);
});

test("the wait for an input's job goes with the input, and any other is shown", () => {
  const after = [{ job: 1n }, { job: 2n }, { job: 3n, condition: Dependency_Condition.ANY }];
  const form = formWith({ after, inputs: { a: { job: 1n }, b: { job: 3n } } });
  expect([valueOf(form, "after"), valueOf(form, "after_any")]).toEqual(["2", "3"]);
});

test("a job that is awaited by name is shown so, whatever the inputs are", () => {
  const form = formWith({
    after: [{ jobName: "prepare" }, { job: 4n }],
    inputs: { data: { dataset: "birds" }, model: { jobName: "last" } },
  });
  expect(valueOf(form, "after")).toBe("prepare, 4");
  expect(form.inputs.map(({ source }) => source)).toEqual(["birds", "job:last"]);
});

test("a project's environment takes the place of an earlier job's Python", () => {
  const form = formWith({ pythonEnvironment: "/env" });
  expect(keptOptions({ ...form, typed: { uv: "" } }, "").cleared).toEqual([]);
  expect(keptOptions({ ...form, typed: { uv: "true" } }, "").cleared).toEqual([
    "pythonEnvironment",
  ]);
});

test("what has no field is shown with its value, unless it is not sent", () => {
  const form = formWith({
    onlyNodes: ["n1"],
    singleton: true,
    searchPath: "/env/bin",
    pythonEnvironment: "/env",
  });
  expect(keptOptions(form, "/env/bin").kept).toMatchObject([
    { label: "python environment", value: "/env" },
    { label: "singleton", value: "yes" },
  ]);
  expect(keptOptions({ ...form, dropped: ["singleton"] }, "/bin")).toEqual({
    kept: [],
    cleared: ["pythonEnvironment", "singleton"],
  });
});

test("no hint speaks of flags", () => {
  for (const { hint } of Object.values(FIELDS)) expect(hint).not.toMatch(/ --|repeat it/i);
  expect(FIELDS.nodes?.hint).toContain(FIELDS.ddp?.label);
});

test("a time gets the browser's zone, and any other text is left to the scheduler", () => {
  const sent = (text: string) => FIELDS.begin?.values(text)[0];
  expect(sent("2040-01-31T18:00")).toBe(new Date(2040, 0, 31, 18).toISOString());
  expect(sent("2040-01-31")).toBe(new Date(2040, 0, 31).toISOString());
  for (const text of ["2h", "2", "2040-02-31", "2040-13-01", "2040-01-31T18:00:00+09:00"]) {
    expect(sent(text)).toBe(text);
  }
});

test("reading a file again keeps what was typed, except where it has something new", () => {
  const given = formWith({ gpus: 1 });
  const typed = { gpus: "4", name: "mine", image: "old" };
  const next = formWith({ gpus: 1, name: "a.py", image: "new" });
  expect(refilled(given, { ...given, typed }, next).typed).toEqual({ gpus: "4", name: "mine" });
});

test("what was removed or renamed stays so, however often the file is read", () => {
  const read = () =>
    formWith({ env: { TEXT: "a\nb" }, inputs: { gone: { dataset: "a" }, old: { dataset: "b" } } });
  let given = read();
  const inputs = [{ ...given.inputs[1]!, name: "new" }, newRow({ name: "mine", source: "c" })];
  let form = { ...given, inputs, longPairs: given.longPairs.slice(1) };
  for (const next of [read(), read()]) [form, given] = [refilled(given, form, next), next];
  expect(form.inputs.map(({ name, source }) => `${name}=${source}`)).toEqual(["new=b", "mine=c"]);
  expect(form.longPairs).toEqual([]);
});

test("a pipeline's inputs name its jobs and its files, and one that was not picked is left open", () => {
  const spec = { inputs: { model: { job: -1n } } };
  const inputFolders = { data: "photos", table: "t.csv", absent: "nowhere" };
  const reply = create(TranslateJobFileResponseSchema, {
    jobs: [{ spec: { name: "train" } }, { spec, inputFolders }],
  });
  const { inputs } = formsOfFile(reply, folderWith({}, "photos/a.jpg", "t.csv"))[1]!;
  expect(inputs.map(({ source }) => source)).toEqual(["job:train", "./photos", "./t.csv", ""]);
});
