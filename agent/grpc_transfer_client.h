#ifndef MUSTER_AGENT_GRPC_TRANSFER_CLIENT_H_
#define MUSTER_AGENT_GRPC_TRANSFER_CLIENT_H_

#include <memory>

#include "agent/tasks/node_context.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// `connection` should not be the control stream's, which bulk bytes would
// delay.
std::unique_ptr<TransferClient> MakeGrpcTransferClient(Connection connection);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_GRPC_TRANSFER_CLIENT_H_
