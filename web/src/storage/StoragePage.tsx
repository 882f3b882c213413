import { useState } from "preact/hooks";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import type {
  ReportStorageResponse,
  ReportStorageResponse_Item as Item,
  ReportStorageResponse_User as User,
} from "../gen/muster/v1/cluster_service_pb";
import { formatBytes } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader, Section } from "../ui/Page";
import type { Sort } from "../ui/sort";
import { Empty, Loaded } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { Totals } from "../ui/Totals";
import { itemPath, totalOf, totalsOf } from "./storage";
import { StorageProblems } from "./StorageProblems";

/** For each report the scheduler reads every folder's list of files. */
const REFRESH_MS = 300_000;

function sizeColumn<Row>(header: string, bytesOf: (row: Row) => bigint): Column<Row> {
  const cell = (row: Row) => formatBytes(bytesOf(row));
  return { key: header, header, class: "num", sortValue: bytesOf, cell };
}

const USER_COLUMNS: Column<User>[] = [
  {
    key: "user",
    header: "User",
    sortValue: (user) => user.name,
    cell: (user) => <UserText>{user.name}</UserText>,
  },
  sizeColumn("Data sets", (user) => user.datasetBytes),
  sizeColumn("Jobs' files", (user) => user.jobBytes),
  { ...sizeColumn<User>("Logs", (user) => user.logBytes), class: "num wide-only" },
  sizeColumn("Total", totalOf),
];

const ITEM_COLUMNS: Column<Item>[] = [
  {
    key: "name",
    header: "Name",
    cell: (item) => (
      <a href={itemPath(item)}>
        <UserText>{item.name}</UserText>
      </a>
    ),
  },
  { key: "kind", header: "Kind", cell: ({ job }) => (job > 0n ? `job ${job}` : "data set") },
  {
    key: "owner",
    header: "Owner",
    class: "wide-only",
    cell: (item) => <UserText>{item.owner}</UserText>,
  },
  sizeColumn("Size", (item) => item.sizeBytes),
];

function Report({ report }: { report: ReportStorageResponse }) {
  const [sort, setSort] = useState<Sort>({ key: "Total", descending: true });
  const { admin, settled } = useCaller();
  if (report.largest.length === 0) {
    return (
      <Empty title="Nothing is stored">
        <p>Jobs and data sets show here once they have files.</p>
      </Empty>
    );
  }
  return (
    <>
      <Section title="Users">
        <Table
          label="Storage by user"
          columns={USER_COLUMNS}
          rows={report.users}
          rowKey={(user) => user.name}
          sort={sort}
          onSort={setSort}
        />
      </Section>
      <Section title="Largest">
        <Table
          label="Largest jobs and data sets"
          columns={ITEM_COLUMNS}
          rows={report.largest}
          rowKey={itemPath}
        />
      </Section>
      <small class="muted">
        {settled && !admin && "Only admins see what other users store. "}
        What several of a user's jobs and data sets share is counted once: for a data set, or else
        for the newest job. To free space, open a job that has ended and remove it.
      </small>
    </>
  );
}

export function StoragePage() {
  useTitle("Storage");
  const live = useLive((signal) => api.cluster.reportStorage({}, { signal }), [], {
    refresh: REFRESH_MS,
  });
  return (
    <>
      <PageHeader title="Storage">
        {live.data?.bucketUrl && <UserText>{live.data.bucketUrl}</UserText>}
      </PageHeader>
      <StorageProblems />
      <Loaded live={live}>
        {(report) => (
          <>
            <Totals totals={totalsOf(report)} />
            <Report report={report} />
          </>
        )}
      </Loaded>
    </>
  );
}
