import type { ComponentChildren } from "preact";
import { queryParam, setQuery } from "../app/router";
import { formatCount } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Section } from "../ui/Page";
import { save } from "../ui/save";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { toCsv } from "./csv";
import type { Field } from "./fields";

// A report may have 20,000.
const MOST_ROWS = 500;

function columnOf<Row>({ key, header, value, format }: Field<Row>): Column<Row> {
  function cell(row: Row) {
    const held = value(row);
    if (typeof held === "number") return format?.(held);
    return held ? <UserText>{held}</UserText> : <span class="muted">none</span>;
  }
  return { key, header, cell, sortValue: value, class: format && "num" };
}

interface UsageTableProps<Row> {
  title: string;
  fields: readonly Field<Row>[];
  rows: readonly Row[];
  /** The parameter of the address that holds its order. */
  sortParam: string;
  fileName: string;
  children?: ComponentChildren;
}

export function UsageTable<Row>(props: UsageTableProps<Row>) {
  const { title, fields, rows, sortParam } = props;
  const order = queryParam(sortParam);
  const valuesOf = (row: Row) => fields.map(({ value }) => value(row));
  const names = fields.filter(({ format }) => !format);
  const download = () =>
    save([toCsv([fields.map(({ key }) => key), ...rows.map(valuesOf)])], props.fileName);
  return (
    <Section
      title={title}
      actions={
        <button type="button" class="button" aria-label={`${title} as CSV`} onClick={download}>
          <Icon name="download" /> CSV
        </button>
      }
    >
      <Table
        label={title}
        columns={fields.map(columnOf)}
        rows={rows}
        rowKey={(row) => JSON.stringify(names.map(({ value }) => value(row)))}
        sort={{ key: order.replace(/^-/, ""), descending: order.startsWith("-") }}
        onSort={({ key, descending }) => setQuery({ [sortParam]: descending ? `-${key}` : key })}
        limit={MOST_ROWS}
      />
      {rows.length > MOST_ROWS && (
        <small class="muted">
          The first {MOST_ROWS} of {formatCount(rows.length)} rows. The totals and the CSV file have
          all.
        </small>
      )}
      {props.children}
    </Section>
  );
}
