import type { Pool } from "../gen/muster/v1/pool_service_pb";
import { allPages, api } from "./clients";

export async function readPools(signal: AbortSignal): Promise<Pool[]> {
  const pages = await allPages((pageToken) =>
    api.pools.listPools({ pageSize: 1000, pageToken }, { signal }),
  );
  return pages.flatMap((page) => page.pools);
}
