// Holds the page's choice of files against the shared vectors, and against git itself.
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import vectors from "../../../tests/vectors/snapshots.json";
import { seededRandom } from "../seededRandom.fixture";
import { Disk } from "./disk.fixture";
import { selectCode, selectInput, type Selection } from "./select";

interface Vector {
  name: string;
  files: Record<string, string>;
  tracked?: string[];
  inputs?: string[];
  secret_files?: string[];
  is_input?: boolean;
  sent: string[];
}

const pathsOf = ({ files }: Selection) => files.map(({ path }) => path).sort();

test.each(vectors as unknown as Vector[])("$name", async (vector) => {
  const disk = new Disk(vector.files);
  if (vector.tracked) {
    disk.git("init");
    disk.git("add", "--force", ...vector.tracked);
  }
  const rules = { inputNames: vector.inputs, secretFiles: new Set(vector.secret_files) };
  const selection = await (vector.is_input
    ? selectInput(disk.pick(), "")
    : selectCode(disk.pick(), "", rules));
  expect(pathsOf(selection)).toEqual(vector.sent.toSorted());
});

const FOLDERS = ["", "", "a/", "b/", "a/b/", "a/a/", "b/c d/", "a/b/é/"];
const NAMES = ["x.py", "y.log", "z.bin", "keep.log", "c", "[n]"];
const PATTERNS = [
  ..."*.log *.bin a a/ /a b/ a/b a/* b/** **/b a/**/*.py * */ c c/ /x.py \\[n] ?.py [xy].* é".split(
    " ",
  ),
  "c d",
];

test.each(Array.from({ length: 60 }, (_, seed) => seed))(
  "random repository %i is what git sees",
  async (seed) => {
    const random = seededRandom(seed * 7919 + 1);
    const any = (items: string[]) => items[random(items.length)]!;
    const rules = () =>
      Array.from({ length: 1 + random(4) }, () => any(["", "", "!"]) + any(PATTERNS)).join("\n");
    const paths = Array.from({ length: 25 }, () => any(FOLDERS) + any(NAMES));
    const disk = new Disk(Object.fromEntries([...paths, "a/x.py"].map((path) => [path, "x"])));
    disk.git("init", "--template=", `--object-format=${any(["sha1", "sha256"])}`);
    for (const place of [
      ".git/info/exclude",
      ".gitignore",
      `${any(FOLDERS)}.gitignore`,
      "a/.gitignore",
    ]) {
      if (random(4) > 0) disk.write({ [place]: rules() });
    }
    disk.git(
      "--literal-pathspecs",
      "add",
      "--force",
      "a/x.py",
      ...paths.filter(() => random(5) === 0),
    );
    // This takes the extended flags of version 3.
    if (random(2)) disk.git("--literal-pathspecs", "add", "--force", "--intent-to-add", any(paths));
    if (random(2)) disk.git("update-index", "--index-version", "4");

    for (const folder of ["", "a"]) {
      const listed = disk.git(
        "-C",
        `./${folder}`,
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
      );
      expect(pathsOf(await selectCode(disk.pick(), folder))).toEqual(
        listed.split("\0").slice(0, -1).sort(),
      );
    }
  },
);

test("a submodule has its own rules and its own tracked files", async () => {
  const library = new Disk({ ".gitignore": "*.bin\n", "table.bin": "", "a.log": "" });
  library.git("init");
  library.git("add", "--force", ".gitignore", "table.bin");
  library.git("commit", "-m", "First");
  const disk = new Disk({ ".gitignore": "*.log\nlibs/\n" });
  disk.git("init");
  disk.git(
    "-c",
    "protocol.file.allow=always",
    "submodule",
    "add",
    "--force",
    library.top,
    "libs/one",
  );
  disk.write({ "libs/one/new.log": "", "libs/one/new.bin": "", "libs/stray.py": "" });
  expect(pathsOf(await selectCode(disk.pick(), "libs"))).toEqual([
    "one/.gitignore",
    "one/new.log",
    "one/table.bin",
  ]);

  const alone = await selectCode(disk.pick("libs/one"), "");
  expect(pathsOf(alone)).toEqual([".gitignore", "new.log"]);
  expect(alone.notes.join()).toContain("cannot tell what git tracks: .git leads out");
});

test("git's index tells of programs and of links", async () => {
  const disk = new Disk({ tool: "no first line", plain: "" });
  chmodSync(join(disk.top, "tool"), 0o755);
  symlinkSync("plain", join(disk.top, "shortcut"));
  disk.git("init");
  disk.git("add", ".");
  const { files, notes } = await selectCode(disk.pick(), "");
  expect(files.filter(({ mode }) => mode === 0o755)).toMatchObject([{ path: "tool" }]);
  expect(notes).toEqual([expect.stringContaining("cannot see links: shortcut")]);
});

test("an index that cannot be read is named, and lets no credentials through", async () => {
  const disk = new Disk({ ".env": "", "main.py": "" });
  disk.git("init");
  disk.git("add", ".");
  disk.git("update-index", "--split-index");
  const split = await selectCode(disk.pick(), "");
  expect(pathsOf(split)).toEqual(["main.py"]);
  expect(split.notes.join()).toContain(".git/index cannot be read, since it is split");
  disk.write({ ".git/index": "DIRC" });
  expect((await selectCode(disk.pick(), "")).notes.join()).toContain("it is damaged");
});
