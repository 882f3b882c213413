import { useMemo, useState } from "preact/hooks";
import type { Difference } from "../gen/muster/v1/experiment_service_pb";
import { Badge } from "../ui/Badge";
import { formatCount, withoutControls } from "../ui/format";
import { UserText } from "../ui/Text";
import { fittingPatches, parsePatch, type PatchLine } from "./patch";

const LINES_AT_FIRST = 1500;
const SIGNS: Partial<Record<PatchLine["kind"], string>> = { removed: "-", added: "+" };

function Line({ line }: { line: PatchLine }) {
  // A change of line endings alone would otherwise look like none.
  const text = withoutControls(line.text.replace(/\r$/, line.kind === "same" ? "" : "␍"));
  return (
    <div class={`patch-line ${line.kind}`}>
      <span class="wide-only">{line.a}</span>
      <span>{line.b}</span>
      <span>{SIGNS[line.kind]}</span>
      <code>{text}</code>
    </div>
  );
}

interface PatchProps {
  file: Difference;
  lines: PatchLine[];
  openAtFirst: boolean;
}

function Patch({ file, lines, openAtFirst }: PatchProps) {
  const [open, setOpen] = useState(openAtFirst);
  const count = (kind: PatchLine["kind"]) =>
    formatCount(lines.filter((line) => line.kind === kind).length);
  return (
    <details class="card patch" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <UserText wrap>{file.name}</UserText>
        {file.a === undefined && <Badge tone="good">Added</Badge>}
        {file.b === undefined && <Badge tone="bad">Removed</Badge>}
        <small class="patch-counts num">
          <span class="tone-good">+{count("added")}</span>{" "}
          <span class="tone-bad">-{count("removed")}</span>
        </small>
      </summary>
      {open && lines.map((line, index) => <Line key={index} line={line} />)}
    </details>
  );
}

/** The changed lines of text files. */
export function Patches({ files }: { files: readonly Difference[] }) {
  const patches = useMemo(() => files.map(({ patch }) => parsePatch(patch)), [files]);
  const fitting = fittingPatches(
    patches.map((lines) => lines.length),
    LINES_AT_FIRST,
  );
  return (
    <>
      {files.map((file, index) => (
        <Patch key={index} file={file} lines={patches[index]!} openAtFirst={fitting[index]!} />
      ))}
    </>
  );
}
