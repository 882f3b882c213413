import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Cluster } from "./cluster.ts";

/** Lets a test step a job along: the job's script stops at `wait` until the test calls `open`. */
export function gate(cluster: Cluster) {
  const path = join(cluster.folder({}), "open");
  return {
    path,
    wait: `until [ -e ${path} ]; do sleep 0.05; done`,
    open: () => writeFileSync(path, ""),
    isOpen: () => existsSync(path),
  };
}
