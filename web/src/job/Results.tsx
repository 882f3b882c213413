import { useMemo, useState } from "preact/hooks";
import { outputFileUrl } from "../api/files";
import { formatCount, formatPercent } from "../ui/format";
import { Section } from "../ui/Page";
import type { Sort } from "../ui/sort";
import { Notice } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { UserText } from "../ui/Text";
import { ConfusionMatrix, MOST_IN_TABLE } from "./ConfusionMatrix";
import {
  type ClassScores,
  type Confusion,
  confusions,
  type Mistake,
  type Report,
  sum,
} from "./report";
import "./Results.css";

const FIRST_CLASSES_SHOWN = 12;
const CONFUSIONS_SHOWN = 8;

function scoreColumn(key: "precision" | "recall" | "f1", header: string): Column<ClassScores> {
  return {
    key,
    header,
    class: "num",
    cell: (row) => formatPercent(row[key], 1),
    sortValue: (row) => row[key],
  };
}

const CLASS_COLUMNS: Column<ClassScores>[] = [
  {
    key: "name",
    header: "Class",
    cell: ({ name }) => <UserText>{name}</UserText>,
    sortValue: ({ name }) => name,
  },
  scoreColumn("precision", "Precision"),
  scoreColumn("recall", "Recall"),
  scoreColumn("f1", "F1"),
  {
    key: "support",
    header: "Images",
    class: "num wide-only",
    cell: ({ support }) => formatCount(support),
    sortValue: ({ support }) => support,
  },
];

function Scores({ classes }: { classes: ClassScores[] }) {
  const [sort, setSort] = useState<Sort>({ key: "f1", descending: false });
  const [limit, setLimit] = useState(FIRST_CLASSES_SHOWN);
  return (
    <>
      <Table
        label="Scores of each class"
        columns={CLASS_COLUMNS}
        rows={classes}
        rowKey={(row) => classes.indexOf(row)}
        sort={sort}
        onSort={setSort}
        limit={limit}
      />
      {classes.length > limit && (
        <button type="button" class="button quiet" onClick={() => setLimit(classes.length)}>
          Show all {formatCount(classes.length)} classes
        </button>
      )}
    </>
  );
}

function MostConfused({ report }: { report: Report }) {
  const cells = useMemo(() => confusions(report.confusion), [report]);
  const name = (index: number) => <UserText>{report.classes[index]?.name ?? ""}</UserText>;
  const columns: Column<Confusion>[] = [
    { key: "actual", header: "Class", cell: ({ actual }) => name(actual) },
    { key: "predicted", header: "Taken for", cell: ({ predicted }) => name(predicted) },
    { key: "count", header: "Images", class: "num", cell: ({ count }) => formatCount(count) },
  ];
  if (cells.length === 0) return null;
  return (
    <Section title="Most confused">
      <Table
        label="Most confused"
        columns={columns}
        rows={cells}
        rowKey={({ actual, predicted }) => `${actual} ${predicted}`}
        limit={CONFUSIONS_SHOWN}
      />
    </Section>
  );
}

function MistakeCard({ id, mistake }: { id: bigint; mistake: Mistake }) {
  return (
    <li class="mistake">
      {mistake.picture && (
        <img src={outputFileUrl(id, mistake.picture)} alt={mistake.image} loading="lazy" />
      )}
      <b>
        <UserText>{mistake.class}</UserText>
      </b>
      <span class="mistake-guess">
        <span class="muted">said</span>
        <UserText>{mistake.predicted}</UserText>
        <span class="muted num" title="The model's confidence">
          {formatPercent(mistake.confidence)}
        </span>
      </span>
      <small class="muted">
        <UserText>{mistake.image.replace(/^\d+$/, "image $&")}</UserText>
      </small>
    </li>
  );
}

/** How well a trained classifier does, and where it goes wrong. */
export function Results({ id, report }: { id: bigint; report: Report }) {
  const figures = [
    ["Accuracy", formatPercent(report.accuracy, 2)],
    ["Macro F1", formatPercent(report.macroF1, 2)],
    ["Classes", formatCount(report.classes.length)],
    [
      report.split ? `Images (${report.split})` : "Images",
      formatCount(sum(report.confusion.map(sum))),
    ],
  ] as const;
  return (
    <>
      <dl class="card result-figures">
        {figures.map(([name, value]) => (
          <div key={name}>
            <dt class="muted">
              <UserText>{name}</UserText>
            </dt>
            <dd class="num">{value}</dd>
          </div>
        ))}
      </dl>
      {(report.split === "train" || report.splitChoseEpoch) && (
        <Notice>
          These images also{" "}
          {report.split === "train" ? "trained the model" : "chose the epoch that was kept"}, so new
          ones may score lower.
        </Notice>
      )}
      <div class="result-columns">
        <div class="stack">
          <Section title="Confusion matrix">
            <ConfusionMatrix report={report} />
          </Section>
          {report.classes.length > MOST_IN_TABLE && <MostConfused report={report} />}
        </div>
        <Section title="Classes">
          <Scores classes={report.classes} />
        </Section>
      </div>
      {report.mistakes.length > 0 && (
        <Section title="Worst mistakes">
          <ul class="mistakes" aria-label="Worst mistakes">
            {report.mistakes.map((mistake, index) => (
              <MistakeCard key={index} id={id} mistake={mistake} />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}
