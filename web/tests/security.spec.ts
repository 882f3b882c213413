import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { create, toBinary } from "@bufbuild/protobuf";
import type { Page } from "@playwright/test";
import { SubmitJobRequestSchema } from "../src/gen/muster/v1/job_service_pb.ts";
import { expect, test as base } from "./fixture.ts";

const SUBMIT = "/api/muster.v1.JobService/SubmitJob";
const GRPC_WEB = "application/grpc-web+proto";
const ONE_PIXEL_GIF = Buffer.from(
  "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7",
  "base64",
);

interface Neighbour {
  /** A page of another server on the same host, in the browser that is signed in to Muster. */
  page: Page;
  /** Browsers send it Muster's cookie too, since cookies know no ports. */
  cookie: string;
}

const test = base.extend<{ neighbour: Neighbour }>({
  neighbour: async ({ page: signedIn, cluster }, use) => {
    let cookie = "";
    const server = createServer((request, response) => {
      cookie = request.headers.cookie ?? "";
      response
        .setHeader("Content-Type", "text/html")
        .end("<!doctype html><title>Neighbour</title>");
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const url = new URL(cluster.origin);
    url.port = String((server.address() as AddressInfo).port);
    const page = await signedIn.context().newPage();
    await page.goto(url.href);
    await use({ page, cookie });
    await page.close();
    server.close().closeAllConnections();
  },
});

/** The body of a call that submits a job. All its bytes are ASCII, so that a form can send it. */
function submission(name: string): string {
  const request = create(SubmitJobRequestSchema, { spec: { name, command: ["true"] } });
  const message = toBinary(SubmitJobRequestSchema, request);
  return String.fromCharCode(0, 0, 0, 0, message.length, ...message);
}

const keyOf = (page: Page) => page.evaluate(() => localStorage.getItem("muster.key") ?? "");

test("the cookie is out of reach, the policy is strict, and no address holds a credential", async ({
  visitor,
  context,
  cluster,
}) => {
  const id = await cluster.submit('echo 1 > "$MUSTER_OUTPUT_DIR/result.txt"');
  await cluster.muster("wait", id);
  const link = await cluster.signInLink();
  const addresses = [link];
  visitor.on("request", (request) => addresses.push(request.url()));

  const response = await visitor.goto(link);
  await visitor.locator(`[data-job="${id}"]`).click();
  await visitor.getByRole("link", { name: "Outputs" }).click();
  addresses.push(
    (await visitor.getByLabel("Download result.txt").getAttribute("href")) ?? "",
    visitor.url(),
  );

  const policy = response?.headers()["content-security-policy"];
  for (const rule of ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]) {
    expect(policy).toContain(rule);
  }
  expect(policy).not.toMatch(/unsafe|\*|data:/);

  const cookies = await context.cookies();
  expect(cookies).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(await visitor.evaluate(() => document.cookie)).toBe("");

  const lasting = [cluster.token, await keyOf(visitor), ...cookies.map(({ value }) => value)];
  for (const address of addresses) {
    expect(new URL(address, cluster.origin).origin).toBe(cluster.origin);
    for (const secret of lasting) expect(decodeURIComponent(address)).not.toContain(secret);
  }
});

test("a page on another port cannot submit", async ({ page, neighbour, cluster }) => {
  const url = cluster.origin + SUBMIT;
  const body = submission("forged");
  const key = await keyOf(page);

  const outcomes = await neighbour.page.evaluate(
    async ({ url, body, key, type }) => {
      const post = (init: RequestInit) =>
        fetch(url, { method: "POST", credentials: "include", body, ...init }).then(
          (response) => response.type,
          () => "refused",
        );
      return [
        await post({ headers: { "Content-Type": type } }),
        await post({ headers: { "Content-Type": type, "Muster-Key": key } }),
        await post({ mode: "no-cors" }),
      ];
    },
    { url, body, key, type: GRPC_WEB },
  );
  expect(outcomes).toEqual(["refused", "refused", expect.stringMatching(/refused|opaque/)]);

  const formReply = neighbour.page.waitForResponse(url);
  await neighbour.page.evaluate(
    ({ url, body }) => {
      const form = Object.assign(document.createElement("form"), {
        action: url,
        method: "POST",
        enctype: "text/plain",
      });
      form.append(Object.assign(document.createElement("input"), { name: body }));
      document.body.append(form);
      form.submit();
    },
    { url, body },
  );
  expect((await formReply).status()).toBeGreaterThanOrEqual(400);

  // Nor can its server, with the cookie that the browser gave it.
  expect(neighbour.cookie).not.toBe("");
  const post = (body: string, headers: object) =>
    fetch(url, {
      method: "POST",
      body,
      headers: {
        "Content-Type": GRPC_WEB,
        Origin: cluster.origin,
        Cookie: neighbour.cookie,
        ...headers,
      },
    }).then((response) => response.arrayBuffer());
  await post(body, {});
  // The same call does work with the key, so it was not refused for its form.
  await post(submission("genuine"), { "Muster-Key": key });

  const jobs = await cluster.muster("jobs", "--all");
  expect(jobs).toContain("genuine");
  expect(jobs).not.toContain("forged");
});

test("a page on another port cannot read", async ({ page, neighbour, cluster }) => {
  const folder = cluster.folder({ "secret.gif": ONE_PIXEL_GIF });
  const id = await cluster.submit(`cp ${folder}/secret.gif "$MUSTER_OUTPUT_DIR"`);
  await cluster.muster("wait", id);
  const reply = await fetch(`${cluster.origin}/session`, {
    headers: { Cookie: neighbour.cookie, "Muster-Key": await keyOf(page) },
  });
  const { files_ticket: ticket } = (await reply.json()) as { files_ticket: string };
  const file = `${cluster.origin}/files/outputs?job=${id}&path=secret.gif`;
  const ticketed = `${file}&ticket=${encodeURIComponent(ticket)}`;

  const shows = (viewer: Page, src: string) =>
    viewer.evaluate(
      (src) =>
        Object.assign(new Image(), { src })
          .decode()
          .then(
            () => true,
            () => false,
          ),
      src,
    );
  expect(await shows(page, ticketed)).toBe(true);
  expect(await shows(neighbour.page, file)).toBe(false);
  expect(await shows(neighbour.page, ticketed)).toBe(false);

  for (const url of [`${cluster.origin}/session`, ticketed]) {
    const read = neighbour.page.evaluate((url) => fetch(url, { credentials: "include" }), url);
    await expect(read).rejects.toThrow("Failed to fetch");
  }
  for (const url of [`${cluster.origin}/session`, file]) {
    const response = await fetch(url, { headers: { Cookie: neighbour.cookie } });
    expect([401, 403]).toContain(response.status);
  }

  const framing = neighbour.page.waitForEvent(
    "requestfailed",
    (request) => request.resourceType() === "document",
  );
  await neighbour.page.evaluate((src) => {
    document.body.append(Object.assign(document.createElement("iframe"), { src }));
  }, `${cluster.origin}/jobs`);
  expect((await framing).failure()?.errorText).toBe("net::ERR_BLOCKED_BY_RESPONSE");
});
