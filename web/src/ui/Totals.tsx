import "./Totals.css";

/** One without a figure is left out. */
export type Total = [label: string, figure: string | false | undefined, aside?: string | false];

/** A view's leading figures. */
export function Totals({ totals }: { totals: readonly Total[] }) {
  return (
    <dl class="totals">
      {totals.map(
        ([label, figure, aside]) =>
          figure && (
            <div key={label} class="card">
              <dt class="muted">{label}</dt>
              <dd class="num">
                <strong>{figure}</strong> <span class="muted">{aside}</span>
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}
