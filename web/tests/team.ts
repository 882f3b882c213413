import { once } from "node:events";
import { rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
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

/** A team without nodes. Alice belongs to `audio` and `vision`, and not to `default`. */
export class Team {
  readonly admin = new Cluster();
  readonly alice = new Cluster();

  async start(): Promise<void> {
    const { admin, alice } = this;
    const lines = await admin.muster("init", "--hosts", "127.0.0.1", "--port", await freePort());
    await follow(admin, lines.split("\n")[1]!);
    for (const queue of ["audio", "vision"]) await admin.muster("queues", "set", queue);
    await follow(alice, await admin.muster("users", "add", "alice", "--queues", "audio,vision"));
  }

  async stop(): Promise<void> {
    await this.admin.muster("service", "stop");
    for (const { scratch } of [this.admin, this.alice]) rmSync(scratch, { recursive: true });
  }
}
