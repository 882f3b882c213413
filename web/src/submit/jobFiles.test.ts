import { expect, test } from "vitest";
import { folderWith } from "../snapshot/disk.fixture";
import { filesForTranslation, likelyJobFiles, locate } from "./jobFiles";

test("a translation is sent what the job file names, and what that names in turn", async () => {
  const picked = folderWith(
    { "job.yml": "code: src\nenvironment: file:env.yml", "env.yml": "conda_file: deps/conda.yml" },
    ...["deps/conda.yml", "src/train.py", "secrets.json", "photos/a.jpg", "other/b.jpg"],
  );
  const { files, folders } = await filesForTranslation(picked.files[0]!, picked, [
    "--input",
    "data=photos",
  ]);
  expect(files.map(({ path }) => path)).toEqual(["job.yml", "env.yml", "deps/conda.yml"]);
  expect(folders).toEqual(["deps", "src", "photos"]);
});

test("a translation is not sent the content of credentials", async () => {
  const picked = folderWith({ "job.yml": "command: run kaggle.json", "kaggle.json": "made-up" });
  const { files } = await filesForTranslation(picked.files[0]!, picked, []);
  expect(files[1]).toEqual({ path: "kaggle.json", content: new Uint8Array() });
});

test("job files are offered nearest first, without those of tools", () => {
  const { files } = folderWith({}, "a/b.sbatch", "job.yaml", ".github/ci.yml", "train.py");
  expect(likelyJobFiles(files)).toEqual(["job.yaml", "a/b.sbatch"]);
});

test("a job file that was picked alone is known by its bytes and its time", async () => {
  const file = (path: string, text: string, modified: number) => ({
    path,
    content: new Blob([text]),
    modified,
  });
  const alone = file("job.yml", "b", 2);
  const files = [file("a/job.yml", "a", 2), file("old/job.yml", "b", 1)];
  const found = () => locate(alone, true, { name: "project", files });
  expect(await found()).toBeUndefined();
  files.push(file("b/job.yml", "b", 2));
  expect((await found())?.path).toBe("b/job.yml");
  files.push(file("c/job.yml", "b", 2));
  await expect(found()).rejects.toThrow("b/job.yml and c/job.yml are alike");
  await expect(locate(alone, false, { name: "other", files })).rejects.toThrow("has no job.yml");
});
