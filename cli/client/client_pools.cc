#include "cli/client/transport.h"
#include "common/base/job_bounds.h"

namespace muster::cli {

absl::StatusOr<std::vector<v1::Pool>> Client::ListPools() const {
  return transport_->List(transport_->pools, &PoolStub::ListPools,
                          &v1::ListPoolsResponse::mutable_pools);
}

absl::StatusOr<v1::Pool> Client::GetPool(const std::string& name) const {
  v1::GetPoolRequest request;
  request.set_name(name);
  ASSIGN_OR_RETURN(
      const v1::GetPoolResponse response,
      transport_->Call(transport_->pools, &PoolStub::GetPool, request));
  return response.pool();
}

absl::StatusOr<v1::Pool> Client::CreatePool(const v1::Pool& pool) const {
  v1::CreatePoolRequest request;
  *request.mutable_pool() = pool;
  ASSIGN_OR_RETURN(
      const v1::CreatePoolResponse response,
      transport_->Call(transport_->pools, &PoolStub::CreatePool, request));
  return response.pool();
}

absl::StatusOr<v1::Pool> Client::UpdatePool(
    const v1::UpdatePoolRequest& request) const {
  ASSIGN_OR_RETURN(
      const v1::UpdatePoolResponse response,
      transport_->Call(transport_->pools, &PoolStub::UpdatePool, request));
  return response.pool();
}

absl::Status Client::DeletePool(const std::string& name, bool force) const {
  v1::DeletePoolRequest request;
  request.set_name(name);
  request.set_force(force);
  return transport_->Call(transport_->pools, &PoolStub::DeletePool, request)
      .status();
}

absl::Status Client::EmptyPools() const {
  return transport_
      ->Call(transport_->pools, &PoolStub::EmptyPools, v1::EmptyPoolsRequest())
      .status();
}

absl::StatusOr<std::vector<v1::Node>> Client::ListPossibleNodes() const {
  ASSIGN_OR_RETURN(std::vector<v1::Node> nodes, ListNodes());
  ASSIGN_OR_RETURN(const std::vector<v1::Pool> pools, ListPools());
  for (const v1::Pool& pool : pools) {
    v1::Node node = pool.typical_node();
    node.set_state(v1::NODE_STATE_READY);
    if (node.cpus() == 0) node.set_cpus(kAmpleCpus);
    if (node.memory_bytes() == 0) node.set_memory_bytes(kAmpleMemoryBytes);
    node.set_free_gpus(node.gpus_size());
    node.set_free_cpus(node.cpus());
    for (int count = pool.nodes(); count < pool.max_nodes() && !pool.removing();
         ++count) {
      node.set_name(absl::StrCat(pool.name(), "+", count));
      nodes.push_back(node);
    }
  }
  return nodes;
}

absl::StatusOr<v1::ReportUsageResponse> Client::ReportUsage(
    const v1::ReportUsageRequest& request) const {
  return transport_->Call(transport_->cluster, &ClusterStub::ReportUsage,
                          request, kBulkTimeout);
}

}  // namespace muster::cli
