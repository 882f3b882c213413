import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { Dependency_Condition, JobSpecSchema } from "../gen/muster/v1/job_pb";
import { TranslateJobFileResponseSchema } from "../gen/muster/v1/web_service_pb";
import { folderWith } from "../snapshot/disk.fixture";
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
    env: { A: "b ", TEXT: "two\nlines" },
  });
  expect(valueOf(form, "command")).toBe(`python -c 'print('\\''a b'\\'')' '' {lr}`);
  expect(valueOf(form, "memory")).toBe("1536M");
  expect(valueOf(form, "time_limit")).toBe("1d1h30m");
  expect(valueOf(form, "env")).toBe("A=b ");
  expect(form.longPairs).toEqual([{ option: "env", name: "TEXT", value: "two\nlines" }]);
});

test("the wait for an input's job goes with the input, and any other is shown", () => {
  const after = [{ job: 1n }, { job: 2n }, { job: 3n, condition: Dependency_Condition.ANY }];
  const form = formWith({ after, inputs: { a: { job: 1n }, b: { job: 3n } } });
  expect([valueOf(form, "after"), valueOf(form, "after_any")]).toEqual(["2", "3"]);
});

test("options without a field are shown with their values, unless they are not sent", () => {
  const form = formWith({
    onlyNodes: ["n1", "n2"],
    grace: { seconds: 15n },
    searchPath: "/env/bin",
    pythonEnvironment: "/env",
  });
  expect(keptOptions(form, "/env/bin").kept).toMatchObject([
    { label: "python environment", value: "/env" },
    { label: "only nodes", value: "n1, n2" },
  ]);
  expect(keptOptions({ ...form, dropped: ["only nodes"] }, "/bin")).toEqual({
    kept: [],
    cleared: ["pythonEnvironment", "onlyNodes"],
  });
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
