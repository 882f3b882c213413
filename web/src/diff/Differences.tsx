import { MISSING } from "../experiments/cells";
import {
  type Difference,
  Difference_Section,
  type DiffJobsResponse,
} from "../gen/muster/v1/experiment_service_pb";
import { Section } from "../ui/Page";
import { Empty, Notice } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { Patches } from "./Patches";

const TITLES = [
  [Difference_Section.COMMAND, "Command"],
  [Difference_Section.OPTIONS, "Options"],
  [Difference_Section.PARAMETERS, "Parameters"],
  [Difference_Section.PACKAGES, "Packages"],
  [Difference_Section.DATA, "Data"],
  [Difference_Section.CODE, "Code"],
] as const;

interface DifferencesProps {
  a: bigint;
  b: bigint;
  diff: DiffJobsResponse;
}

function sideColumn(side: "a" | "b", id: bigint): Column<Difference> {
  return {
    key: side,
    header: `Job ${id}`,
    class: `diff-${side}`,
    cell: ({ [side]: value }) =>
      value === undefined ? MISSING : <UserText wrap>{value}</UserText>,
  };
}

export function Differences({ a, b, diff: { differences, notes } }: DifferencesProps) {
  const columns: Column<Difference>[] = [
    { key: "name", header: "Name", cell: ({ name }) => <UserText wrap>{name}</UserText> },
    sideColumn("a", a),
    sideColumn("b", b),
  ];
  return (
    <>
      {notes.map((note, index) => (
        <Notice key={index}>{note}</Notice>
      ))}
      {differences.length === 0 && (
        <Empty title="No differences were found">
          <p>A diff covers the command, the options, parameters, packages, data and code.</p>
        </Empty>
      )}
      {TITLES.map(([section, title]) => {
        const own = differences.filter((each) => each.section === section);
        const facts = own.filter(({ patch }) => !patch);
        return (
          own.length > 0 && (
            <Section key={section} title={title}>
              {facts.length > 0 && (
                <Table
                  label={title}
                  class="diff-table"
                  columns={columns}
                  rows={facts}
                  rowKey={({ name }) => name}
                />
              )}
              <Patches files={own.filter(({ patch }) => patch)} />
            </Section>
          )
        );
      })}
    </>
  );
}
