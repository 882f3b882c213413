import { parseJobId } from "../app/paths";
import { queryParam } from "../app/router";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { Empty } from "../ui/States";
import { Comparison } from "./Comparison";

export function ComparePage() {
  useTitle("Compare");
  const words = queryParam("ids").match(/[^,\s]+/g) ?? [];
  const ids = words.flatMap((word) => parseJobId(word) ?? []);
  return (
    <>
      <PageHeader title="Compare" />
      {ids.length > 0 && ids.length === words.length ? (
        <Comparison key={ids.join()} ids={ids} />
      ) : (
        <Empty
          title={words.length > 0 ? "This address names no list of jobs" : "Nothing to compare"}
        >
          <p>
            Tick some in <a href="/jobs">the list of jobs</a>, or open{" "}
            <a href="/experiments">an experiment</a>.
          </p>
        </Empty>
      )}
    </>
  );
}
