import { paths, withQuery } from "../app/paths";
import { useTitle } from "../ui/hooks";
import { PageHeader } from "../ui/Page";
import { UserText } from "../ui/Text";
import { Comparison } from "./Comparison";

export function ExperimentPage({ name }: { name: string }) {
  useTitle(name);
  return (
    <>
      <PageHeader
        title={<UserText>{name}</UserText>}
        actions={
          <>
            <a class="button" href={paths.jobs({ experiment: name })}>
              List its jobs
            </a>
            <a class="button" href={withQuery("/submit", { experiment: name })}>
              New run
            </a>
          </>
        }
      />
      <Comparison key={name} experiment={name} />
    </>
  );
}
