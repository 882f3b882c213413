import { allPages, api } from "../api/clients";
import { readPools } from "../api/pools";
import { useLive } from "../api/useLive";
import type { Queue } from "../gen/muster/v1/sharing_service_pb";
import { StorageProblems } from "../storage/StorageProblems";
import { formatCount, plural } from "../ui/format";
import { useTitle } from "../ui/hooks";
import { PageHeader, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { type Total, Totals } from "../ui/Totals";
import { Nodes } from "./Nodes";
import { QueuesTable } from "./QueuesTable";
import { UseHistory } from "./UseHistory";
import "./ClusterPage.css";

const POOLS_REFRESH_MS = 1000;

async function readQueues(signal: AbortSignal): Promise<Queue[]> {
  const pages = await allPages((pageToken) =>
    api.sharing.listQueues({ pageSize: 1000, pageToken }, { signal }),
  );
  return pages.flatMap((page) => page.queues);
}

/** A queue that is tied to no labels counts every node, which spares us reading them all. */
function untied(queues: readonly Queue[]): Queue | undefined {
  return queues.find((queue) => Object.keys(queue.nodeLabels).length === 0);
}

/** A queue counts each pool at its maximum, so if the cluster is `pooled` its size is a bound. */
function ClusterTotals({ queues, pooled }: { queues: readonly Queue[]; pooled: boolean }) {
  const sum = (valueOf: (queue: Queue) => number | bigint) =>
    queues.reduce((total, queue) => total + Number(valueOf(queue)), 0);
  const whole = untied(queues);
  const waitingGpus = sum((queue) => queue.waitingGpus);
  const totals: Total[] = [
    [
      "GPUs in use",
      formatCount(sum((queue) => queue.usedGpus)),
      whole && `of ${pooled ? "up to " : ""}${formatCount(whole.nodeGpus)}`,
    ],
    ["Jobs running", formatCount(sum((queue) => queue.runningJobs))],
    [
      "Jobs waiting",
      formatCount(sum((queue) => queue.waitingJobs)),
      waitingGpus > 0 && `for ${plural(waitingGpus, "GPU")}`,
    ],
    [pooled ? "Nodes at most" : "Nodes", whole && formatCount(whole.nodes)],
  ];
  return <Totals totals={totals} />;
}

export function ClusterPage() {
  useTitle("Cluster");
  const live = useLive(readQueues, []);
  const pools = useLive(readPools, [], { refresh: POOLS_REFRESH_MS });
  const pooled = Boolean(pools.data?.length);
  return (
    <>
      <PageHeader title="Cluster" />
      <StorageProblems />
      <Loaded live={live}>
        {(queues) => (
          <div class="stack cluster">
            <ClusterTotals queues={queues} pooled={pooled} />
            <div class="cluster-overview">
              <Section title="Queues">
                <QueuesTable queues={queues} />
              </Section>
              <UseHistory
                clusterGpus={pooled ? undefined : untied(queues)?.nodeGpus}
                busy={queues.some((queue) => queue.runningJobs > 0n)}
              />
            </div>
            <Nodes pools={pools} />
          </div>
        )}
      </Loaded>
    </>
  );
}
