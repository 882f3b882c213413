import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { theme } from "../app/theme";
import { formatCount, plural } from "../ui/format";
import { UserText } from "../ui/Text";
import { nearestFilled, type Report, sum } from "./report";

/** More classes than this are drawn as a picture, with no room for numbers. */
export const MOST_IN_TABLE = 20;
const CANVAS_PIXELS = 1200;
/** However many classes there are, a cell that is not empty is drawn this large. */
const LEAST_CELL_PIXELS = 4;
/** The pointer picks a cell that is not empty from this share of the picture away. */
const REACH = 0.01;
const MOVES: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** From 0 to 1. The root keeps a rare mistake in sight beside a full diagonal. */
function strength(count: number, rowTotal: number): number {
  return count > 0 ? Math.sqrt(count / rowTotal) : 0;
}

function MatrixTable({ classes, confusion }: Report) {
  const upright = classes.some(({ name }) => name.length > 4);
  return (
    <div class="matrix-scroll">
      <table class="matrix num" aria-label="Confusion matrix" data-upright={upright}>
        <thead>
          <tr>
            <td />
            {classes.map(({ name }, index) => (
              <th key={index} scope="col">
                <UserText>{name}</UserText>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {confusion.map((row, actual) => (
            <tr key={actual}>
              <th scope="row">
                <UserText>{classes[actual]?.name ?? ""}</UserText>
              </th>
              {row.map((count, predicted) => (
                <td
                  key={predicted}
                  data-kind={count === 0 ? "empty" : predicted === actual ? "right" : "wrong"}
                  style={{ "--strength": `${55 * strength(count, sum(row))}%` }}
                >
                  {formatCount(count)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function MatrixPicture({ classes, confusion }: Report) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [[actual, predicted], setCell] = useState([0, 0] as [number, number]);
  const size = classes.length;

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    const style = getComputedStyle(context.canvas);
    const [right, wrong] = [style.getPropertyValue("--accent"), style.getPropertyValue("--bad")];
    const pitch = CANVAS_PIXELS / size;
    const side = Math.max(pitch, LEAST_CELL_PIXELS);
    context.clearRect(0, 0, CANVAS_PIXELS, CANVAS_PIXELS);
    confusion.forEach((row, y) => {
      const total = sum(row);
      row.forEach((count, x) => {
        if (count === 0) return;
        context.fillStyle = x === y ? right : wrong;
        context.globalAlpha = 0.35 + 0.65 * strength(count, total);
        context.fillRect(x * pitch, y * pitch, side, side);
      });
    });
  }, [confusion, theme.value]);

  const within = (place: number) => Math.min(Math.max(Math.floor(place), 0), size - 1);
  function point(event: PointerEvent) {
    const { clientWidth = 1, clientHeight = 1 } = canvas.current ?? {};
    const [y, x] = [event.offsetY / clientHeight, event.offsetX / clientWidth];
    setCell(nearestFilled(confusion, within(y * size), within(x * size), Math.floor(size * REACH)));
  }
  function move(event: KeyboardEvent) {
    const [down, right] = MOVES[event.key] ?? [];
    if (down === undefined || right === undefined) return;
    event.preventDefault();
    const stride = event.shiftKey ? 10 : 1;
    setCell([within(actual + down * stride), within(predicted + right * stride)]);
  }

  const row = confusion[actual] ?? [];
  const percent = (cells: number) => `${(100 * cells) / size}%`;
  return (
    <div class="matrix-picture">
      <div>
        <canvas
          ref={canvas}
          width={CANVAS_PIXELS}
          height={CANVAS_PIXELS}
          role="img"
          aria-label="Confusion matrix"
          tabIndex={0}
          onPointerMove={point}
          onPointerDown={point}
          onKeyDown={move}
        />
        <span style={{ top: percent(actual + 0.5), left: percent(predicted + 0.5) }} />
      </div>
      <output>
        <b>{formatCount(row[predicted] ?? 0)}</b> of {plural(sum(row), "image")} of{" "}
        <UserText>{classes[actual]?.name ?? ""}</UserText> taken for{" "}
        <UserText>{classes[predicted]?.name ?? ""}</UserText>
      </output>
    </div>
  );
}

export function ConfusionMatrix({ report }: { report: Report }) {
  return (
    <div class="card stack">
      <small class="muted">A row for each true class, and a column for each predicted one</small>
      {report.classes.length > MOST_IN_TABLE ? (
        <MatrixPicture {...report} />
      ) : (
        <MatrixTable {...report} />
      )}
    </div>
  );
}
