import { expect, test } from "vitest";
import { filesForTranslation, likelyJobFiles } from "./jobFiles";
import type { LocalFile } from "./localFiles";
import { selectCode } from "./snapshot";

function folderWith(texts: Record<string, string>, ...empty: string[]): LocalFile[] {
  return [...Object.entries(texts), ...empty.map((path) => [path, ""] as const)].map(
    ([path, text]) => ({ path, content: new Blob([text]) }),
  );
}

async function sent(files: LocalFile[], folder = "", inputs: string[] = []) {
  const snapshot = await selectCode(files, folder, inputs);
  return snapshot.files.map(({ path }) => path).filter((path) => !path.endsWith("ignore"));
}

test("a pattern holds below its file, and is anchored only if it has a slash", async () => {
  const rules = { "a/.gitignore": "\ufeff*.log\r\n/top\r\nx/y\r\nonly/\r\n# kept\r\n" };
  const gone = ["a/1.log", "a/b/2.log", "a/top", "a/x/y/z", "a/b/only/file"];
  const kept = ["3.log", "a/4.LOG", "a/b/top", "a/b/x/y", "a/only", "a/# kept"];
  expect(await sent(folderWith(rules, ...gone, ...kept))).toEqual(kept);
});

test("a deeper file wins, and .musterignore within a folder, but not in an ignored one", async () => {
  const rules = {
    ".musterignore": "!weights.bin",
    ".gitignore": "*.bin\nbuild/\ncache/",
    "sub/.gitignore": "!build/",
    "cache/.gitignore": "!*",
  };
  const kept = ["weights.bin", "sub/build/x"];
  const gone = ["other.bin", "build/x", "cache/x", "sub/build/y.bin"];
  expect(await sent(folderWith(rules, ...gone, ...kept))).toEqual(kept);
});

test.each(["[x]", "a*", "what?", "!not", "#1", "a b", "(c)+"])(
  "the folder %s is no pattern",
  async (name) => {
    const files = folderWith(
      { [`${name}/.gitignore`]: "f" },
      `${name}/f`,
      "x/f",
      "ab/f",
      "whats/f",
    );
    expect(await sent(files)).toEqual(["x/f", "ab/f", "whats/f"]);
  },
);

test("a code folder obeys the rules above it, unless they ignore all of it", async () => {
  const rules = { ".git/info/exclude": "*.tmp", ".gitignore": "*.log\nscratch/" };
  const files = folderWith(rules, "src/a.py", "src/a.log", "src/a.tmp", "scratch/b.log");
  expect(await sent(files, "src")).toEqual(["a.py"]);
  expect(await sent(files, "scratch")).toEqual(["b.log"]);
  await expect(sent(files, "elsewhere")).rejects.toThrow("chosen folder lacks");
});

test("git's folder, outputs, inputs and tokens stay behind, with notes", async () => {
  const files = folderWith(
    { ".gitignore": "venv/\n__pycache__/" },
    ...[".git/HEAD", "sub/.git", "outputs/old", "data/x", "venv/x", "__pycache__/x"],
    ...["backup/admin.token", "backup/db", "home/client.json", "home/local/scheduler/admin.token"],
    ...["sub/outputs/x", "home/notes"],
  );
  expect(await sent(files, "", ["data"])).toEqual(["sub/outputs/x", "home/notes"]);
  const { notes } = await selectCode(files, "", ["data"]);
  expect(notes).toContain("Left out by .gitignore or .musterignore: venv/");
  expect(notes.join()).toMatch(/outputs.*input data.*tokens: backup/);
  await expect(selectCode(files, "backup", [])).rejects.toThrow("tokens");
});

test("an ignore file that git cannot read is refused", async () => {
  await expect(sent(folderWith({ ".gitignore": "a\rb\r" }))).rejects.toThrow("LF line ends");
});

test("too large a folder is refused by its sizes alone, and names its largest part", async () => {
  const huge = { path: "runs/model.pt", content: { size: 2 ** 31 } as Blob };
  await expect(sent([...folderWith({}, "a.py"), huge])).rejects.toThrow("are runs (2 GiB");
  expect(await sent([...folderWith({ ".gitignore": "runs" }, "a.py"), huge])).toEqual(["a.py"]);
});

test("a translation is sent what the job file names, and what that names in turn", async () => {
  const [job, ...others] = folderWith(
    { "job.yml": "code: src\nenvironment: file:env.yml", "env.yml": "conda_file: deps/conda.yml" },
    ...["deps/conda.yml", "src/train.py", "secrets.json", "photos/a.jpg", "other/b.jpg"],
  );
  const { files, folders } = await filesForTranslation(job!, others, ["--input", "data=photos"]);
  expect(files.map(({ path }) => path)).toEqual(["job.yml", "env.yml", "deps/conda.yml"]);
  expect(folders).toEqual(["deps", "src", "photos"]);
});

test("job files are offered nearest first, without those of tools", () => {
  const files = folderWith({}, "a/b.sbatch", "job.yaml", ".github/ci.yml", "train.py");
  expect(likelyJobFiles(files)).toEqual(["job.yaml", "a/b.sbatch"]);
});
