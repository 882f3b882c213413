// The words and figures of the Storage view.
import { paths } from "../app/paths";
import type {
  ReportStorageResponse,
  ReportStorageResponse_Item as Item,
  ReportStorageResponse_User as User,
} from "../gen/muster/v1/cluster_service_pb";
import { formatBytes } from "../ui/format";
import type { Total } from "../ui/Totals";

export const totalOf = (user: User) => user.datasetBytes + user.jobBytes + user.logBytes;

export function itemPath({ job, name }: Pick<Item, "job" | "name">): string {
  if (job > 0n) return paths.job(job);
  const [dataset = "", version] = name.split("@");
  return paths.dataset(dataset, Number(version));
}

export function totalsOf({ storedBytes, freeBytes, bucketUrl }: ReportStorageResponse): Total[] {
  return [
    ["The cluster stores", formatBytes(storedBytes), bucketUrl ? "in its bucket" : false],
    ["Free on the scheduler's disk", formatBytes(freeBytes)],
  ];
}

export function describeFreed(bytes: bigint): string {
  return bytes > 0n
    ? `That freed ${formatBytes(bytes)}.`
    : "That freed no space. What other jobs and data sets use is kept.";
}
