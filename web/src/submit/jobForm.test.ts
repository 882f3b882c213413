import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { JobSpecSchema } from "../gen/muster/v1/job_pb";
import { TranslateJobFileResponseSchema } from "../gen/muster/v1/web_service_pb";
import { newRow, parseSource } from "./inputs";
import {
  formOfSpec,
  formsOfFile,
  inputPlace,
  type JobForm,
  keptOptions,
  placeRefusal,
  refilled,
  specOf,
  valueOf,
} from "./jobForm";

function formWith(spec: MessageInitShape<typeof JobSpecSchema>, typed: JobForm["typed"] = {}) {
  return { ...formOfSpec(create(JobSpecSchema, spec)), typed };
}

test("what is left alone stays exactly as it was", () => {
  const form = formWith({
    command: ["cd", "x"],
    memoryBytes: 5_000_001n,
    exclusive: true,
    onlyNodes: ["n1"],
    env: { TEXT: "two\nlines " },
    inputs: { data: { dataset: "birds", version: 2, digest: "d" }, extra: { digest: "e" } },
  });
  expect(specOf(form)).toEqual({ spec: form.base, problems: {} });
  expect(keptOptions(form)).toEqual(["exclusive", "only nodes"]);
});

test("typed text becomes the spec, and reads back", () => {
  const typed = { command: "a b", gpus: "0.5", memory: "1.5 GiB", time_limit: "1d 90m" };
  const { spec } = specOf(formWith({}, { ...typed, priority: "-3", hold: "on", param: "a=b=c\n" }));
  expect(spec).toMatchObject({ gpus: 0.5, priority: -3, hold: true, params: { a: "b=c" } });
  expect(valueOf(formOfSpec(spec), "memory")).toBe("1536M");
  expect(valueOf(formOfSpec(spec), "time_limit")).toBe("1d1h30m");
});

test("secrets are kept by name, and can be changed", () => {
  const form = formWith({ command: ["a"], secrets: ["A", "B"] });
  expect(specOf(form).spec.secrets).toEqual(["A", "B"]);
  expect(keptOptions(form)).toEqual([]);
  form.typed.secret = " B, C  B";
  expect(specOf(form).spec.secrets).toEqual(["B", "C"]);
  expect(placeRefusal(form, "secret: alice has no secret C")).toHaveProperty("secret");
});

test("a queue that is left empty is the user's default, and any other stays", () => {
  const queueOf = (form: JobForm) => specOf(form, "vision").spec.queue;
  expect(queueOf(formWith({}))).toBe("vision");
  expect(queueOf(formWith({ queue: "default" }))).toBe("vision");
  expect(queueOf(formWith({ queue: "audio" }, { queue: " " }))).toBe("vision");
  expect(queueOf(formWith({ queue: "audio" }))).toBe("audio");
  expect(queueOf(formWith({}, { queue: "default" }))).toBe("default");
});

test("a variable of several lines outlives a change to another", () => {
  const form = formWith({ command: ["a"], env: { TEXT: "two\nlines" } });
  form.typed.env = `${valueOf(form, "env")}\nB=1`;
  expect(specOf(form).spec.env).toEqual({ TEXT: "two\nlines", B: "1" });
});

test("each bad field gets a sentence of its own", () => {
  const typed = {
    gpus: "two",
    nodes: "1.5",
    memory: "16",
    time_limit: "5",
    env: "A",
    retries: "-1",
  };
  const inputs = ["a b", "outputs", "ok", "OK"].map((name) => newRow({ name, source: "birds" }));
  const { problems } = specOf({ ...formWith({}, typed), inputs });
  const rows = inputs.filter(({ name }) => name !== "ok").map(inputPlace);
  expect(Object.keys(problems).sort()).toEqual([...Object.keys(typed), "command", ...rows].sort());
});

test("an input's source is written as for the CLI", () => {
  expect(parseSource("data:birds@v2")).toMatchObject({ dataset: "birds", version: 2 });
  expect(parseSource("job:12/a/b/")).toMatchObject({ job: 12n, jobPath: "a/b" });
  expect(parseSource("node:/mnt/x")).toMatchObject({ nodePath: "/mnt/x" });
  for (const bad of ["./here", "job:x", "birds@0", "node:mnt", ""]) {
    expect(() => parseSource(bad), bad).toThrow();
  }
});

test("filling keeps what was typed, except where it has something new", () => {
  const before = formWith({ gpus: 1 }, { gpus: "4", name: "mine", queue: "fast", image: "old" });
  before.inputs.push(newRow({ name: "data", source: "birds", edited: true }));
  const after = refilled(
    before,
    formWith({ gpus: 1, name: "a.py", queue: "default", image: "new" }),
  );
  expect(specOf(after).spec).toMatchObject({
    gpus: 4,
    name: "mine",
    image: "new",
    queue: "fast",
    inputs: { data: { dataset: "birds" } },
  });
});

test("a pipeline's inputs name its jobs and its folders", () => {
  const inputs = { model: { job: -1n }, data: {} };
  const reply = create(TranslateJobFileResponseSchema, {
    jobs: [{ spec: { name: "train" } }, { spec: { inputs }, inputFolders: { data: "photos" } }],
  });
  const picked = ["photos/a.jpg", "photos2/b.jpg"].map((path) => ({ path, content: new Blob() }));
  expect(formsOfFile(reply, picked)[1]?.inputs).toMatchObject([
    { name: "model", source: "The outputs of train" },
    { name: "data", files: [{ path: "a.jpg" }] },
  ]);
});

test("an input may be one file, and one that was not picked has to be named", () => {
  const spec = { command: ["a"], inputs: { outside: {} } };
  const reply = create(TranslateJobFileResponseSchema, {
    jobs: [{ spec, inputFolders: { table: "data/t.csv", absent: "photos" } }],
  });
  const form = formsOfFile(reply, [{ path: "data/t.csv", content: new Blob() }])[0]!;
  const [outside, table, absent] = form.inputs;
  expect(table?.files).toMatchObject([{ path: "t.csv" }]);
  expect(Object.keys(specOf(form).problems)).toEqual([outside!, absent!].map(inputPlace));
});

test("a refusal goes beside the field that it begins with", () => {
  const form = formWith({ inputs: { data: { dataset: "x" } } });
  expect(placeRefusal(form, "queue: there is none")).toHaveProperty("queue");
  expect(placeRefusal(form, "the input data: no")).toHaveProperty([inputPlace(form.inputs[0]!)]);
  expect(placeRefusal(form, "the disk is full")).toBeUndefined();
});
