import { useState } from "preact/hooks";
import { allPages, api } from "../api/clients";
import { useLive } from "../api/useLive";
import { paths } from "../app/paths";
import type { Dataset } from "../gen/muster/v1/data_service_pb";
import { Command } from "../ui/Command";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import type { Sort } from "../ui/sort";
import { Empty, Loaded } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { describeReaders } from "./Readers";
import { VERSION_COLUMNS } from "./versionColumns";

const COLUMNS: Column<Dataset>[] = [
  {
    key: "name",
    header: "Name",
    sortValue: (dataset) => dataset.name,
    cell: (dataset) => (
      <a href={paths.dataset(dataset.name)}>
        <UserText>{dataset.name}</UserText>
      </a>
    ),
  },
  { key: "version", header: "Version", class: "num", cell: (dataset) => dataset.version },
  ...VERSION_COLUMNS,
  {
    key: "readers",
    header: "Readers",
    class: "wide-only",
    sortValue: describeReaders,
    cell: (dataset) => <UserText>{describeReaders(dataset)}</UserText>,
  },
];

export function DatasetsPage() {
  useTitle("Data sets");
  const [sort, setSort] = useState<Sort>({ key: "name", descending: false });
  const live = useLive(
    async (signal) => {
      const pages = await allPages((pageToken) =>
        api.data.listDatasets({ pageSize: 1000, pageToken }, { signal }),
      );
      return pages.flatMap((page) => page.datasets);
    },
    [],
    { refresh: 3000 },
  );
  return (
    <>
      <PageHeader title="Data sets" />
      <Loaded live={live}>
        {(datasets) =>
          datasets.length === 0 ? (
            <Empty title="No data sets yet">
              <p>A data set is a folder that you upload once, for any job to take as an input.</p>
              <Command>muster data add NAME FOLDER</Command>
            </Empty>
          ) : (
            <Table
              label="Data sets"
              columns={COLUMNS}
              rows={datasets}
              rowKey={(dataset) => dataset.name}
              sort={sort}
              onSort={setSort}
            />
          )
        }
      </Loaded>
    </>
  );
}
