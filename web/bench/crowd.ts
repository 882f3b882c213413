// Stands in for many open pages, by replaying what page.ts recorded of real ones. It takes the path
// of a Crowd as JSON, prints a line once all are under way, and at SIGTERM prints its counts.
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Times are in milliseconds, and bodies in base64. */
export interface Recording {
  length: number;
  calls: { at: number; path: string; body: string }[];
}

interface Crowd {
  origin: string;
  /** The headers of a signed-in page's calls. */
  headers: Record<string, string>;
  pages: number;
  recordings: Recording[];
}

const crowd = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")) as Crowd;
const counts = { answered: 0, failed: 0 };

function call(agent: Agent, path: string, body: Buffer): void {
  request(crowd.origin + path, { method: "POST", agent, headers: crowd.headers }, (response) => {
    const chunks: Buffer[] = [];
    response.on("data", (chunk: Buffer) => chunks.push(chunk));
    response.on("end", () => {
      const trailers = Buffer.concat(chunks).subarray(-256).toString("latin1");
      counts[/grpc-status: ?0\r/.test(trailers) ? "answered" : "failed"]++;
    });
  })
    .on("error", () => counts.failed++)
    .end(body);
}

/** Unlike a real page, it keeps its pace however slow the answers are. */
async function replay({ length, calls }: Recording): Promise<never> {
  const agent = new Agent({ keepAlive: true, maxSockets: 6 });
  for (let start = performance.now() - Math.random() * length; ; start += length) {
    for (const { at, path, body } of calls) {
      const delay = start + at - performance.now();
      if (start + at < began) continue;
      if (delay > 1) await sleep(delay);
      call(agent, path, Buffer.from(body, "base64"));
    }
  }
}

const began = performance.now();
for (let page = 0; page < crowd.pages; page++) {
  void replay(crowd.recordings[page % crowd.recordings.length]!);
}
process.on("SIGTERM", () => {
  console.log(JSON.stringify({ ...counts, seconds: (performance.now() - began) / 1000 }));
  process.exit();
});
console.log("under way");
