import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import { queryParam } from "../app/router";
import { Command } from "../ui/Command";
import { Section } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { Empty, Loaded } from "../ui/States";
import { NodeCard } from "./NodeCard";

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

export function Nodes() {
  const page = queryParam("page");
  const live = useLive((signal) => readPage(page, signal), [page], {
    refresh: REFRESH_MS,
    keepPrevious: true,
  });
  return (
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
            <Empty title={page ? "No further nodes" : "No node has joined"}>
              <p>
                Start muster-agent on each machine, as deploy/README.md says. For this one alone:
              </p>
              <Command>muster up</Command>
            </Empty>
          )
        }
      </Loaded>
      <Pager next={live.data?.next ?? ""} words={["First", "Previous", "Next"]} />
    </Section>
  );
}
