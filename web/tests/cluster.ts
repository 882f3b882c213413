import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "@playwright/test";

/** The part of `muster show --json` that tests look at. */
export interface ShownJob {
  id: number;
  name: string;
  state: string;
  spec: Record<string, unknown>;
}

/** Also true of a zombie, once its last thread has let go of its locks and ports. */
function hasExited(pid: number): boolean {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    return status.includes("State:\tZ") && status.includes("Threads:\t1\n");
  } catch {
    return true;
  }
}

/** A real cluster in a temporary home: unless told otherwise two nodes, each with two fake GPUs. */
export class Cluster {
  readonly scratch = mkdtempSync(join(tmpdir(), "muster-web."));
  /** Where the page is, with no slash at its end. */
  origin = "";
  readonly home = join(this.scratch, "home");
  // Jobs take a snapshot of the current folder, so it is an empty one.
  private readonly emptyFolder = this.folder({});

  async start(nodes = ["--nodes", "2", "--fake-gpus", "2", "--cpus", "16"]): Promise<void> {
    await this.muster("up", ...nodes);
    this.origin = new URL(await this.signInLink()).origin;
  }

  async stop(): Promise<void> {
    await this.muster("down");
    rmSync(this.scratch, { recursive: true, force: true });
  }

  /** Runs the CLI and returns its output, trimmed. Throws if it fails. */
  muster(...words: string[]): Promise<string> {
    return this.musterIn(this.emptyFolder, ...words);
  }

  async musterIn(folder: string, ...words: string[]): Promise<string> {
    const env: NodeJS.ProcessEnv = { ...process.env, MUSTER_HOME: this.home };
    for (const name of ["MUSTER_ADDRESS", "MUSTER_TOKEN", "MUSTER_CA_FILE", "MUSTER_CLUSTER"])
      delete env[name];
    const { stdout } = await promisify(execFile)("muster", words, { cwd: folder, env });
    return stdout.trim();
  }

  /** Submits a shell script with these options, and returns the job's id. */
  submit(script: string, ...options: string[]): Promise<string> {
    return this.muster("submit", ...options, "--", "sh", "-c", script);
  }

  async show(id: string): Promise<ShownJob> {
    return JSON.parse(await this.muster("show", id, "--json")) as ShownJob;
  }

  async waitForState(id: string, state: string): Promise<void> {
    await expect.poll(async () => (await this.show(id)).state, { intervals: [50] }).toBe(state);
  }

  async cancelAll(): Promise<void> {
    const unfinished = async () =>
      JSON.parse(await this.muster("jobs", "--limit", "0", "--json")) as ShownJob[];
    const ids = (await unfinished()).map((job) => String(job.id));
    if (ids.length === 0) return;
    await this.muster("cancel", ...ids);
    await expect.poll(unfinished, { intervals: [50] }).toEqual([]);
  }

  /** Makes a new folder with these files, by relative path, and returns its path. */
  folder(files: Record<string, string | Uint8Array>): string {
    const folder = mkdtempSync(join(this.scratch, "folder-"));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    return folder;
  }

  signInLink(): Promise<string> {
    return this.muster("web", "--url");
  }

  get token(): string {
    const settings = readFileSync(join(this.home, "client.json"), "utf8");
    return (JSON.parse(settings) as { token: string }).token;
  }

  async killScheduler(): Promise<void> {
    const pid = Number(readFileSync(join(this.home, "local/scheduler.pid"), "utf8"));
    process.kill(pid, "SIGKILL");
    await expect.poll(() => hasExited(pid), { intervals: [20] }).toBe(true);
  }

  async restartScheduler(): Promise<void> {
    await this.muster("up");
  }
}
