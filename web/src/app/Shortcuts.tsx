import { Fragment } from "preact";
import { Dialog } from "../ui/Dialog";

const GROUPS: Record<string, [keys: string[], meaning: string][]> = {
  Everywhere: [
    [["1", "2", "3", "4", "5", "6"], "Jobs, Experiments, Data, Cluster, Usage, Storage"],
    [["s"], "Submit a job"],
    [["/"], "Search"],
    [["?"], "This list"],
  ],
  "In the list of jobs": [
    [["j", "k"], "The next job, the previous one"],
    [["Enter"], "Open it"],
    [["x"], "Select it, to compare, cancel or remove"],
    [["Esc"], "Clear the selection"],
  ],
  "On a chart": [
    [["+", "-"], "Zoom in, zoom out"],
    [["←", "→"], "Pan"],
    [["0"], "Show everything"],
  ],
};

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      {Object.entries(GROUPS).map(([group, shortcuts]) => (
        <Fragment key={group}>
          <h3>{group}</h3>
          <dl class="facts">
            {shortcuts.map(([keys, meaning]) => (
              <Fragment key={meaning}>
                <dt class="row">
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{meaning}</dd>
              </Fragment>
            ))}
          </dl>
        </Fragment>
      ))}
    </Dialog>
  );
}
