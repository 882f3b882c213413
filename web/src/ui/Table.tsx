import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";
import { type Sort, sortRows, type SortValue } from "./sort";
import "./Table.css";

export interface Column<Row> {
  key: string;
  header: ComponentChildren;
  cell: (row: Row) => ComponentChildren;
  /** Makes the column sortable, if the table has `onSort`. */
  sortValue?: (row: Row) => SortValue;
  /** For its header and cells: `num`, `wide-only`, or one of the view's own. */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  rowClass?: (row: Row) => string | undefined;
  sort?: Sort;
  onSort?: (sort: Sort) => void;
  /** Shows only this many, after sorting. */
  limit?: number;
  class?: string;
}

function Header<Row>({
  column,
  sort,
  onSort,
}: { column: Column<Row> } & Pick<TableProps<Row>, "sort" | "onSort">) {
  const active = sort?.key === column.key ? sort : undefined;
  return (
    <th
      scope="col"
      class={column.class}
      aria-sort={active && (active.descending ? "descending" : "ascending")}
    >
      {column.sortValue && onSort ? (
        <button
          type="button"
          onClick={() => onSort({ key: column.key, descending: active?.descending === false })}
        >
          {column.header}
          {active && <Icon name={active.descending ? "down" : "up"} />}
        </button>
      ) : (
        column.header
      )}
    </th>
  );
}

export function Table<Row>(props: TableProps<Row>) {
  const { columns, sort } = props;
  const sortValue = columns.find((column) => column.key === sort?.key)?.sortValue;
  const rows = sort && sortValue ? sortRows(props.rows, sortValue, sort.descending) : props.rows;
  return (
    <div class={`table ${props.class ?? ""}`}>
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Header key={column.key} column={column} sort={sort} onSort={props.onSort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, props.limit).map((row) => (
            <tr key={props.rowKey(row)} class={props.rowClass?.(row)}>
              {columns.map((column) => (
                <td key={column.key} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
