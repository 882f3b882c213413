// muster.v1.NodeService.

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "muster/v1/node_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/services.h"
#include "scheduler/api/signature.h"
#include "scheduler/api/users.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/cluster.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

template <typename Request>
absl::Status CheckNamesGpus(const Request& request) {
  return request.all() == request.indices().empty()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("give either `indices` or `all`");
}

class NodeService final : public v1::NodeService::Service {
 public:
  NodeService(const Authenticator& auth, AccessStore& access_store,
              Engine& engine, ConnectedAgents& agents)
      : auth_(auth),
        access_store_(access_store),
        engine_(engine),
        fleet_(agents) {}

  grpc::Status ListNodes(ServerContext* /*context*/,
                         const v1::ListNodesRequest* request,
                         v1::ListNodesResponse* response) override {
    return ToGrpc(engine_.Call([&](Cluster& cluster) {
      return PageByName(*request, cluster.state().nodes, *response,
                        [&](const Node& node) {
                          *response->add_nodes() = ToApi(cluster, node);
                        });
    }));
  }

  grpc::Status DrainNode(ServerContext* context,
                         const v1::DrainNodeRequest* request,
                         v1::DrainNodeResponse* response) override {
    return Change(
        request->name(), *response->mutable_node(), [&](Cluster& cluster) {
          ASSIGN_OR_RETURN(const Caller caller, CallerOf(auth_, *context));
          ASSIGN_OR_RETURN(std::string words,
                           Signed("drained", caller, request->comment()));
          // To drain it again is no reason to forget why.
          const auto node = cluster.state().nodes.find(request->name());
          if (request->comment().empty() && node != cluster.state().nodes.end())
            words = node->second.conditions.drained.value_or(words);
          return cluster.nodes().Drain(request->name(), std::move(words),
                                       request->evict());
        });
  }

  grpc::Status ResumeNode(ServerContext* /*context*/,
                          const v1::ResumeNodeRequest* request,
                          v1::ResumeNodeResponse* response) override {
    return Change(request->name(), *response->mutable_node(),
                  [&](Cluster& cluster) {
                    return cluster.nodes().Resume(request->name());
                  });
  }

  grpc::Status WithholdGpus(ServerContext* context,
                            const v1::WithholdGpusRequest* request,
                            v1::WithholdGpusResponse* response) override {
    return Change(
        request->name(), *response->mutable_node(), [&](Cluster& cluster) {
          ASSIGN_OR_RETURN(const Caller caller, CallerOf(auth_, *context));
          ASSIGN_OR_RETURN(const std::string words,
                           Signed("is withheld", caller, request->comment()));
          RETURN_IF_ERROR(CheckNamesGpus(*request));
          return cluster.nodes().Withhold(request->name(), request->indices(),
                                          words);
        });
  }

  grpc::Status OfferGpus(ServerContext* /*context*/,
                         const v1::OfferGpusRequest* request,
                         v1::OfferGpusResponse* response) override {
    return Change(request->name(), *response->mutable_node(),
                  [&](Cluster& cluster) {
                    RETURN_IF_ERROR(CheckNamesGpus(*request));
                    return cluster.nodes().Withhold(
                        request->name(), request->indices(), std::nullopt);
                  });
  }

  grpc::Status LabelNode(ServerContext* /*context*/,
                         const v1::LabelNodeRequest* request,
                         v1::LabelNodeResponse* response) override {
    return Change(
        request->name(), *response->mutable_node(), [&](Cluster& cluster) {
          const Labels labels(request->labels().begin(),
                              request->labels().end());
          for (const auto& [key, value] : labels)
            RETURN_IF_ERROR(At("a label", value.empty()
                                              ? CheckPlainName(key)
                                              : CheckLabels({{key, value}})));
          return cluster.nodes().Label(request->name(), labels);
        });
  }

  grpc::Status DeleteNode(ServerContext* /*context*/,
                          const v1::DeleteNodeRequest* request,
                          v1::DeleteNodeResponse* /*response*/) override {
    return ToGrpc(Remove(request->name(), request->force()));
  }

 private:
  absl::Status Remove(const std::string& name, bool force) const {
    // By force, even a node in the wrong hands, whose agent will not stop.
    ASSIGN_OR_RETURN(bool revoked,
                     force ? RevokeNodeToken(access_store_, fleet_, name)
                           : absl::StatusOr<bool>(false));
    const absl::Status forgotten = engine_.Call(
        [&](Cluster& cluster) { return cluster.nodes().Remove(name, force); });
    if (!forgotten.ok() && !absl::IsNotFound(forgotten)) return forgotten;
    if (!revoked) {
      ASSIGN_OR_RETURN(revoked, RevokeNodeToken(access_store_, fleet_, name));
    }
    // One that has joined may never have connected.
    return revoked ? absl::OkStatus() : forgotten;
  }

  // Shows the node as `change` leaves it.
  grpc::Status Change(const std::string& name, v1::Node& shown,
                      absl::FunctionRef<absl::Status(Cluster&)> change) const {
    return ToGrpc(engine_.Call([&](Cluster& cluster) {
      RETURN_IF_ERROR(change(cluster));
      shown = ToApi(cluster, cluster.state().nodes.at(name));
      return absl::OkStatus();
    }));
  }

  const Authenticator& auth_;
  AccessStore& access_store_;
  Engine& engine_;
  ConnectedAgents& fleet_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeNodeService(const Authenticator& auth,
                                               AccessStore& access_store,
                                               Engine& engine,
                                               ConnectedAgents& agents) {
  return std::make_unique<NodeService>(auth, access_store, engine, agents);
}

}  // namespace muster::scheduler
