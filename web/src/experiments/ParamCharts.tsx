import { useMemo, useState } from "preact/hooks";
import { paths } from "../app/paths";
import { navigate } from "../app/router";
import { Chart } from "../chart/Chart";
import { withoutControls } from "../ui/format";
import { UserText } from "../ui/Text";
import type { Goal } from "./goal";
import { type Ranking, runName } from "./runs";
import { scatterOf } from "./scatter";

const SHOWN_AT_FIRST = 6;

interface ParamProps {
  ranking: Ranking;
  goal: Goal;
}

function ParamChart({ ranking, goal, param }: ParamProps & { param: string }) {
  const { groups, series, categories, log } = useMemo(() => {
    const { points, ...axis } = scatterOf(ranking.runs, param);
    const groups = [false, true].map((best) =>
      points.filter((point) => (point.run === ranking.best) === best),
    );
    const series = groups.map((group, place) => ({
      label: withoutControls(goal.metric),
      x: group.map((point) => point.x),
      y: group.map((point) => point.y),
      color: 0,
      best: place === 1,
      pointLabels: group.map(({ run }) => withoutControls(`${run.job.id} ${runName(run.job)}`)),
    }));
    return { groups, series, ...axis };
  }, [ranking, param]);

  return (
    <figure class="card" data-param={param}>
      <h3>
        <UserText>{param}</UserText>
      </h3>
      <Chart
        kind="scatter"
        label={`${goal.metric} against ${param}`}
        series={series}
        height={190}
        xLabel={withoutControls(param)}
        xCategories={categories?.map(withoutControls)}
        xLog={log}
        onPick={(group, point) => {
          const picked = groups[group]?.[point];
          if (picked) navigate(paths.job(picked.run.job.id));
        }}
      />
    </figure>
  );
}

/** A chart for each parameter, with a point for each run. */
export function ParamCharts({ params, ...rest }: ParamProps & { params: readonly string[] }) {
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
  return (
    <>
      <div class="param-charts">
        {params.slice(0, limit).map((param) => (
          <ParamChart key={param} param={param} {...rest} />
        ))}
      </div>
      {params.length > limit && (
        <div class="row">
          <button type="button" class="button" onClick={() => setLimit(limit + 2 * SHOWN_AT_FIRST)}>
            Show more parameters
          </button>
        </div>
      )}
    </>
  );
}
