import { describeError } from "../api/errors";
import type { Live } from "../api/useLive";
import { sizeOf } from "../snapshot/localFiles";
import type { Selection } from "../snapshot/select";
import { formatBytes, plural } from "../ui/format";
import { Notes, Problem } from "./controls";

export function SelectionSize({ selection }: { selection: Selection | undefined }) {
  if (!selection) return null;
  return (
    <span class="muted">
      {plural(selection.files.length, "file")}, {formatBytes(sizeOf(selection.files))}
    </span>
  );
}

/** What stays home, or why nothing can be sent. */
export function SelectionNotes({
  label,
  live,
}: {
  label: string;
  live: Live<Selection | undefined>;
}) {
  if (live.error !== undefined) return <Problem>{describeError(live.error)}</Problem>;
  return <Notes label={label} notes={live.data?.notes ?? []} />;
}
