import { once } from "node:events";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { Cluster } from "./cluster.ts";

async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

/** Runs a line that the CLI printed. */
const follow = (user: Cluster, line: string) => user.muster(...line.split(" ").slice(1));

/** A team, at first without nodes. Alice belongs to `audio` and `vision`, and not to `default`. */
export class Team {
  readonly admin = new Cluster();
  readonly alice = new Cluster();
  private node: Cluster | undefined;
  private joinLine = "";

  async start(): Promise<void> {
    const { admin, alice } = this;
    const lines = await admin.muster(
      "init",
      "--admin",
      "admin",
      "--hosts",
      "127.0.0.1",
      "--port",
      await freePort(),
    );
    this.joinLine = lines.split("\n")[0]!;
    await follow(admin, lines.split("\n")[1]!);
    for (const queue of ["audio", "vision"]) await admin.muster("queues", "set", queue);
    await follow(alice, await admin.muster("users", "add", "alice", "--queues", "audio,vision"));
  }

  /** Adds a node, which runs the admin's jobs, unless there is one. */
  async addNode(): Promise<void> {
    if (this.node) return;
    const { uid, username } = userInfo();
    await this.admin.muster("users", "set", "admin", "--account", uid === 0 ? "nobody" : username);
    this.node = new Cluster();
    // The job's account must be able to reach its folder.
    mkdirSync(this.node.home);
    for (const folder of [this.node.scratch, this.node.home]) chmodSync(folder, 0o755);
    await follow(this.node, `${this.joinLine} --address 127.0.0.1 --cpus 16`);
  }

  async stop(): Promise<void> {
    const machines = this.node ? [this.node, this.admin] : [this.admin];
    for (const machine of machines) await machine.muster("service", "stop");
    for (const { scratch } of [...machines, this.alice]) rmSync(scratch, { recursive: true });
  }
}
