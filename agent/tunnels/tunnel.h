#ifndef MUSTER_AGENT_TUNNELS_TUNNEL_H_
#define MUSTER_AGENT_TUNNELS_TUNNEL_H_

#include "agent/tasks/node_context.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// Joins the tunnel that was ordered to its endpoint, and returns when it is
// over.
void ServeTunnel(const Connection& connection, const NodeContext& node,
                 const wire::TunnelOrder& order);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TUNNELS_TUNNEL_H_
