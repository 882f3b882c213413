import { paths } from "../app/paths";
import type { Dataset } from "../gen/muster/v1/data_service_pb";
import { formatBytes, formatCount, toMillis } from "../ui/format";
import type { Column } from "../ui/Table";
import { Ago, UserText } from "../ui/Text";

/** What a table says of one version of a data set. */
export const VERSION_COLUMNS: Column<Dataset>[] = [
  {
    key: "files",
    header: "Files",
    class: "num wide-only",
    sortValue: (dataset) => dataset.files,
    cell: (dataset) => !dataset.nodePath && formatCount(dataset.files),
  },
  {
    key: "size",
    header: "Size",
    class: "num",
    sortValue: (dataset) => dataset.sizeBytes,
    cell: (dataset) =>
      dataset.nodePath ? <span class="muted">on the nodes</span> : formatBytes(dataset.sizeBytes),
  },
  {
    key: "owner",
    header: "Added by",
    class: "wide-only",
    sortValue: (dataset) => dataset.owner,
    cell: (dataset) => <UserText>{dataset.owner}</UserText>,
  },
  {
    key: "job",
    header: "From",
    class: "wide-only version-source",
    sortValue: (dataset) => dataset.job || dataset.bucketUrl || undefined,
    cell: ({ job, bucketUrl }) =>
      job > 0n ? (
        <a href={paths.job(job)}>job {String(job)}</a>
      ) : (
        bucketUrl && <UserText>{bucketUrl}</UserText>
      ),
  },
  {
    key: "added",
    header: "Added",
    sortValue: (dataset) => dataset.addTime && toMillis(dataset.addTime),
    cell: (dataset) => <Ago time={dataset.addTime} />,
  },
];
