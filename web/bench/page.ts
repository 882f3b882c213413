// The browser's half of bench/web.py. It takes a Plan as JSON, and prints its figures as JSON.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import {
  type Browser,
  type BrowserContext,
  chromium,
  type Page,
  type Request,
} from "@playwright/test";
import { launchOptions } from "../tests/chromium.ts";
import type { Recording } from "./crowd.ts";
import { measureCurve, measureLog } from "./frames.ts";

interface Plan {
  /** As `muster web --url` prints it. */
  link: string;
  /** Only the oldest job matches it, so the scheduler looks through all. */
  search: string;
  logJob: number;
  curveJob: number;
  /** It runs, and writes a log and metrics. */
  liveJob: number;
  /** How often to load the list, and to change a job's state. */
  repeats: number;
  /** How long each gesture and each recording is. */
  seconds: number;
}

const FIRST_ROW = "a[data-job]";

async function muster(...words: string[]): Promise<string> {
  return (await promisify(execFile)("muster", words)).stdout.trim();
}

/** Resolves in the page, with its clock, once a frame has been drawn that has such an element. */
async function whenShown([selector, text]: readonly [string, string]): Promise<number> {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector(selector)?.textContent.includes(text)) await frame();
  await frame();
  return performance.now();
}

/** From the start of the navigation, with an empty cache, until rows are on the screen. */
async function loadList(
  browser: Browser,
  signedIn: BrowserContext,
  url: string,
  pauseMs = 0,
): Promise<number> {
  const page = await browser.newPage({ storageState: await signedIn.storageState() });
  await sleep(pauseMs);
  await page.goto(url, { waitUntil: "commit" });
  const milliseconds = await page.evaluate(whenShown, [FIRST_ROW, ""] as const);
  await page.close();
  return milliseconds;
}

/** From just before `muster cancel` is spawned until the view shows it. */
async function showChange(page: Page, origin: string, view: "list" | "job"): Promise<number> {
  const id = await muster("submit", "--hold", "--", "true");
  await page.goto(view === "list" ? `${origin}/jobs` : `${origin}/jobs/${id}`);
  const badge = view === "list" ? `tr:has([data-job="${id}"]) .badge` : "main .badge";
  await page.evaluate(whenShown, [badge, "Held"] as const);
  // Uneven, so that the change meets the page's polls at any phase.
  await sleep(Math.random() * 600);
  const before = await page.evaluate(() => performance.now());
  const [after] = await Promise.all([
    page.evaluate(whenShown, [badge, "Cancelled"] as const),
    muster("cancel", id),
  ]);
  return after - before;
}

/** The calls that an open view makes while jobs come and go. */
async function record(page: Page, url: string, seconds: number): Promise<Recording> {
  await page.goto(url);
  await sleep(1000);
  const calls: Recording["calls"] = [];
  const start = performance.now();
  function note(request: Request) {
    const body = request.postDataBuffer()?.toString("base64");
    const path = new URL(request.url()).pathname;
    if (body) calls.push({ at: performance.now() - start, path, body });
  }
  page.on("request", note);
  while (performance.now() - start < seconds * 1000) {
    await Promise.all([muster("submit", "--", "true"), sleep(150)]);
  }
  page.off("request", note);
  return { length: performance.now() - start, calls };
}

/** The document and all that it names, each gzipped. */
async function bundleBytes(origin: string): Promise<number> {
  const read = async (path: string) =>
    Buffer.from(await (await fetch(origin + path)).arrayBuffer());
  const html = await read("/");
  const named = Array.from(
    html.toString().matchAll(/(?:src|href)="([^"]+)"/g),
    (match) => match[1]!,
  );
  const files = [html, ...(await Promise.all(named.map(read)))];
  return files.reduce((sum, file) => sum + gzipSync(file).length, 0);
}

async function measure(browser: Browser, plan: Plan) {
  const { origin } = new URL(plan.link);
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  await page.goto(plan.link);
  await page.waitForSelector(FIRST_ROW);
  await page.goto("about:blank");

  async function repeat(once: () => Promise<number>) {
    const samples: number[] = [];
    while (samples.length < plan.repeats) samples.push(await once());
    return samples;
  }
  const waits = {
    "a usable list": await repeat(() => loadList(browser, context, `${origin}/jobs`)),
    "a usable list, with a search": await repeat(() =>
      loadList(browser, context, `${origin}/jobs?q=${plan.search}`),
    ),
    "a usable list, in a window open for 2 s": await repeat(() =>
      loadList(browser, context, `${origin}/jobs`, 2000),
    ),
    "a change of state, in the list": await repeat(() => showChange(page, origin, "list")),
    "a change of state, on its page": await repeat(() => showChange(page, origin, "job")),
  };
  const log = await measureLog(page, `${origin}/jobs/${plan.logJob}?tab=logs`, plan.seconds);
  const curve = await measureCurve(
    page,
    `${origin}/jobs/${plan.curveJob}?tab=metrics`,
    plan.seconds,
  );

  const recordings: Recording[] = [];
  const live = `/jobs/${plan.liveJob}`;
  for (const view of ["/jobs", "/cluster", `${live}?tab=logs`, `${live}?tab=metrics`]) {
    recordings.push(await record(page, origin + view, plan.seconds));
  }
  return {
    browser: browser.version(),
    bundleBytes: await bundleBytes(origin),
    waits: { ...waits, ...log.waits, ...curve.waits },
    frames: { ...log.frames, ...curve.frames },
    recordings,
  };
}

const browser = await chromium.launch(launchOptions);
try {
  console.log(JSON.stringify(await measure(browser, JSON.parse(process.argv[2] ?? "") as Plan)));
} finally {
  await browser.close();
}
