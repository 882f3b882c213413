import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { AccessService } from "../gen/muster/v1/access_service_pb";
import { BlobService } from "../gen/muster/v1/blob_service_pb";
import { ClusterService } from "../gen/muster/v1/cluster_service_pb";
import { DataService } from "../gen/muster/v1/data_service_pb";
import { ExperimentService } from "../gen/muster/v1/experiment_service_pb";
import { JobService } from "../gen/muster/v1/job_service_pb";
import { NodeService } from "../gen/muster/v1/node_service_pb";
import { PoolService } from "../gen/muster/v1/pool_service_pb";
import { SharingService } from "../gen/muster/v1/sharing_service_pb";
import { WebService } from "../gen/muster/v1/web_service_pb";
import { hasCode, NO_ANSWER } from "./errors";
import { checkSession, sessionKey } from "./session";

/** `fetch` with the session's key. A scheduler that is away gives Code.Unavailable. */
export async function signedFetch(url: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  headers.set("Muster-Key", sessionKey());
  try {
    return await fetch(url, { ...init, headers });
  } catch (error) {
    throw error instanceof TypeError ? new ConnectError(NO_ANSWER, Code.Unavailable) : error;
  }
}

const noticeSignOut: Interceptor = (next) => async (request) => {
  try {
    return await next(request);
  } catch (error) {
    if (hasCode(error, Code.Unauthenticated)) await checkSession("Your session has ended.");
    throw error;
  }
};

export const transport = createGrpcWebTransport({
  baseUrl: "/api",
  fetch: signedFetch,
  interceptors: [noticeSignOut],
});

export const api = {
  access: createClient(AccessService, transport),
  blobs: createClient(BlobService, transport),
  cluster: createClient(ClusterService, transport),
  data: createClient(DataService, transport),
  experiments: createClient(ExperimentService, transport),
  jobs: createClient(JobService, transport),
  nodes: createClient(NodeService, transport),
  pools: createClient(PoolService, transport),
  sharing: createClient(SharingService, transport),
  web: createClient(WebService, transport),
};

/** Every message of a stream. */
export async function collect<T>(stream: AsyncIterable<T>): Promise<T[]> {
  const messages: T[] = [];
  for await (const message of stream) messages.push(message);
  return messages;
}

/** Every page of a listing. */
export async function allPages<Page extends { nextPageToken: string }>(
  read: (pageToken: string) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  let pageToken = "";
  do {
    const page = await read(pageToken);
    pages.push(page);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages;
}
