import { expect, test } from "vitest";
import { folderWith } from "./disk.fixture";
import type { PickedFolder } from "./localFiles";
import { selectCode, selectInput } from "./select";

async function sent(picked: PickedFolder, folder = "", inputNames: string[] = []) {
  const { files } = await selectCode(picked, folder, { inputNames });
  return new Set(files.map(({ path }) => path).filter((path) => !path.endsWith("ignore")));
}

test("a pattern holds below its file, and is anchored only if it has a slash", async () => {
  const rules = { "a/.gitignore": "\ufeff*.log\r\n/top\r\nx/y\r\nonly/\r\n# kept\r\n" };
  const gone = ["a/1.log", "a/b/2.log", "a/top", "a/x/y/z", "a/b/only/file"];
  const kept = ["3.log", "a/4.LOG", "a/b/top", "a/b/x/y", "a/only", "a/# kept"];
  expect(await sent(folderWith(rules, ...gone, ...kept))).toEqual(new Set(kept));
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
  expect(await sent(folderWith(rules, ...gone, ...kept))).toEqual(new Set(kept));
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
    expect(await sent(files)).toEqual(new Set(["x/f", "ab/f", "whats/f"]));
  },
);

test("a code folder obeys the rules above it, unless they ignore all of it", async () => {
  const rules = { ".git/HEAD": "", ".git/info/exclude": "*.tmp", ".gitignore": "*.log\nscratch/" };
  const files = folderWith(rules, "src/a.py", "src/a.log", "src/a.tmp", "scratch/b.log");
  expect(await sent(files, "src")).toEqual(new Set(["a.py"]));
  expect(await sent(files, "scratch")).toEqual(new Set(["b.log"]));
  await expect(sent(files, "elsewhere")).rejects.toThrow("chosen folder lacks");
});

test("a folder that .musterignore takes back comes with what it holds", async () => {
  const rules = {
    ".git/HEAD": "",
    ".gitignore": "data/\n*.tmp",
    ".musterignore": "!data/\n!.aws/",
  };
  const kept = ["data/a", "data/deep/b", ".aws/config"];
  expect(await sent(folderWith(rules, "data/c.tmp", ...kept))).toEqual(new Set(kept));
});

test("another system's ignore file outranks git, and .musterignore outranks that", async () => {
  const rules = { ".gitignore": "a", ".amlignore": "!a\nb\nc", ".musterignore": "!c" };
  const { files } = await selectCode(folderWith(rules, "a", "b", "c"), "", {
    ignoreFile: ".amlignore",
  });
  expect(files.map(({ path }) => path).slice(3)).toEqual(["a", "c"]);
});

test("notes name what stays home", async () => {
  const picked = folderWith(
    { ".gitignore": "venv/\n__pycache__/" },
    ...[".git/HEAD", "sub/.git", "outputs/old", "data/x", "venv/x", "__pycache__/x", "sub/.env"],
    ...["backup/backup-access", "backup/db", "home/local/scheduler/muster.db", "home/local/key"],
    ...["sub/outputs/x", "home/notes"],
  );
  expect(await sent(picked, "", ["data"])).toEqual(new Set(["sub/outputs/x", "home/notes"]));
  const { notes } = await selectCode(picked, "", { inputNames: ["data"] });
  expect(notes).toContain("Left out by .gitignore or .musterignore: venv/");
  expect(notes.join()).toMatch(
    /credentials: sub\/.env.*outputs.*place: data.*travel: backup, home\/local/,
  );
  await expect(selectCode(picked, "backup")).rejects.toThrow("tokens");
});

test("the picked folder's own name counts, and a token is no input", async () => {
  const picked = {
    ...folderWith({ "lab.json": '{"address": "a", "token": "b"}' }),
    name: "clusters",
  };
  expect(await sent(picked)).toEqual(new Set([]));
  await expect(selectInput(picked, "lab.json")).rejects.toThrow("holds a cluster's token");
});

test("code keeps its files' times, and an input does not", async () => {
  const picked = { name: "project", files: [{ path: "a", content: new Blob(), modified: 5 }] };
  expect((await selectCode(picked, "")).files[0]?.modified).toBe(5);
  expect((await selectInput(picked, "")).files[0]?.modified).toBeUndefined();
});

test("an ignore file that git cannot read is refused", async () => {
  await expect(sent(folderWith({ ".gitignore": "a\rb\r" }))).rejects.toThrow("LF line ends");
});

test("too large a folder is refused by its sizes alone, and names its largest part", async () => {
  const huge = { path: "runs/model.pt", content: { size: 2 ** 31 } as Blob };
  const withHuge = ({ name, files }: PickedFolder) => ({ name, files: [...files, huge] });
  await expect(sent(withHuge(folderWith({}, "a.py")))).rejects.toThrow("are runs (2 GiB");
  expect(await sent(withHuge(folderWith({ ".gitignore": "runs" }, "a.py")))).toEqual(
    new Set(["a.py"]),
  );
});
