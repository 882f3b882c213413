import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { describeError } from "../api/errors";
import { ClusterPage } from "../cluster/ClusterPage";
import { DatasetPage } from "../data/DatasetPage";
import { DatasetsPage } from "../data/DatasetsPage";
import { DiffPage } from "../diff/DiffPage";
import { ComparePage } from "../experiments/ComparePage";
import { ExperimentPage } from "../experiments/ExperimentPage";
import { ExperimentsPage } from "../experiments/ExperimentsPage";
import { JobPage } from "../job/JobPage";
import { JobsPage } from "../jobs/JobsPage";
import { StoragePage } from "../storage/StoragePage";
import { SubmitPage } from "../submit/SubmitPage";
import { useTitle } from "../ui/hooks";
import { Empty } from "../ui/States";
import { UsagePage } from "../usage/UsagePage";
import { parseJobId } from "./paths";
import { queryParam } from "./router";

function NotFound() {
  useTitle("Not found");
  return (
    <Empty title="There is no such page">
      <a href="/jobs">See the recent jobs</a>
    </Empty>
  );
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function View({ path }: { path: string }) {
  const [view, ...rest] = path.split("/").filter(Boolean).map(decode);
  const name = rest.join("/") || queryParam("name");
  switch (view) {
    case undefined:
    case "jobs": {
      if (rest[0] === undefined) return <JobsPage />;
      const id = parseJobId(rest[0]);
      return id ? <JobPage key={rest[0]} id={id} /> : <NotFound />;
    }
    case "cluster":
      return <ClusterPage />;
    case "usage":
      return <UsagePage />;
    case "storage":
      return <StoragePage />;
    case "experiments":
      return name ? <ExperimentPage key={name} name={name} /> : <ExperimentsPage />;
    case "compare":
      return <ComparePage />;
    case "diff":
      return <DiffPage />;
    case "data":
      return name ? <DatasetPage key={name} name={name} /> : <DatasetsPage />;
    case "submit":
      return <SubmitPage />;
    default:
      return <NotFound />;
  }
}

/** The view for `path`. A fault in one view leaves the navigation and the others working. */
export function Routes({ path }: { path: string }) {
  const [fault, forget] = useErrorBoundary((error) => reportError(error)) as [unknown, () => void];
  useLayoutEffect(() => {
    if (fault) forget();
  }, [path]);
  if (!fault) return <View path={path} />;
  return (
    <Empty title="This view could not be drawn">
      <p role="alert">{describeError(fault)}</p>
      <button type="button" class="button" onClick={() => location.reload()}>
        Reload the page
      </button>
    </Empty>
  );
}
