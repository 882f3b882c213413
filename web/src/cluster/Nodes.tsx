import { api } from "../api/clients";
import { type Live, useLive } from "../api/useLive";
import { queryParam } from "../app/router";
import { type Pool, PoolMachine_State } from "../gen/muster/v1/pool_service_pb";
import { Command } from "../ui/Command";
import { Section } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { Empty, Loaded } from "../ui/States";
import { NodeCard } from "./NodeCard";
import { PoolCard } from "./PoolCard";
import { machinesIn } from "./pools";

// It fills rows of one to four cards, and ListHoldings takes at most 100.
const PAGE_SIZE = 48;
// Neither readings nor a node's going offline change the revision.
const REFRESH_MS = 700;

async function readPage(pageToken: string, signal: AbortSignal) {
  const page = await api.nodes.listNodes({ pageSize: PAGE_SIZE, pageToken }, { signal });
  const busy = page.nodes.filter((node) => node.jobs.length > 0).map((node) => node.name);
  const holdings =
    busy.length > 0 ? (await api.cluster.listHoldings({ nodes: busy }, { signal })).holdings : [];
  return { nodes: page.nodes, next: page.nextPageToken, holdings };
}

function NoNodes({ page, pools }: { page: string; pools: readonly Pool[] }) {
  if (page || pools.length === 0) {
    return (
      <Empty title={page ? "No further nodes" : "No node has joined"}>
        <p>Start muster-agent on each machine, as deploy/README.md says. For this one alone:</p>
        <Command>muster up</Command>
      </Empty>
    );
  }
  const starting = pools.some((pool) => machinesIn(pool, PoolMachine_State.STARTING).length > 0);
  return (
    <p class="muted">
      {starting
        ? "Machines are starting. Each shows here once it has joined."
        : "Pools start nodes when jobs need them."}
    </p>
  );
}

/** The pools, if there are any, and the nodes. */
export function Nodes({ pools }: { pools: Live<Pool[]> }) {
  const page = queryParam("page");
  const live = useLive((signal) => readPage(page, signal), [page], {
    refresh: REFRESH_MS,
    keepPrevious: true,
  });
  return (
    <>
      {(pools.error !== undefined || Boolean(pools.data?.length)) && (
        <Section title="Pools">
          <Loaded live={pools}>
            {(all) => (
              <div class="nodes">
                {all.map((pool) => (
                  <PoolCard key={pool.name} pool={pool} />
                ))}
              </div>
            )}
          </Loaded>
        </Section>
      )}
      <Section title="Nodes">
        <Loaded live={live}>
          {({ nodes, holdings }) =>
            nodes.length > 0 ? (
              <div class="nodes">
                {nodes.map((node) => (
                  <NodeCard
                    key={node.name}
                    node={node}
                    holdings={holdings.filter((holding) => holding.node === node.name)}
                  />
                ))}
              </div>
            ) : (
              pools.data && <NoNodes page={page} pools={pools.data} />
            )
          }
        </Loaded>
        <Pager next={live.data?.next ?? ""} words={["First", "Previous", "Next"]} />
      </Section>
    </>
  );
}
