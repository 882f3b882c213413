#ifndef MUSTER_AGENT_TRANSFER_GRPC_BLOB_FETCHER_H_
#define MUSTER_AGENT_TRANSFER_GRPC_BLOB_FETCHER_H_

#include <memory>
#include <string>

#include "agent/transfer/blob_fetcher.h"
#include "agent/transfer/offers.h"
#include "common/rpc/connection.h"

namespace muster::agent {

// `scheduler` should not be the control stream's connection, which bulk bytes
// would delay. Without `offers` the node neither asks nor serves other nodes.
std::unique_ptr<BlobFetcher> MakeGrpcBlobFetcher(Connection scheduler,
                                                 std::string node,
                                                 Offers* offers);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_GRPC_BLOB_FETCHER_H_
