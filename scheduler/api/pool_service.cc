// muster.v1.PoolService.

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "muster/v1/pool_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/pool_messages.h"
#include "scheduler/api/services.h"
#include "scheduler/api/update_mask.h"
#include "scheduler/api/users.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/cluster.h"
#include "scheduler/engine/engine.h"
#include "scheduler/pools/provider.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

constexpr size_t kMaxPools = 100;

absl::StatusOr<const Pool*> FindPool(const Cluster& cluster,
                                     const std::string& name) {
  const auto pool = cluster.state().pools.find(name);
  if (pool == cluster.state().pools.end()) return NoSuchPool(name);
  return &pool->second;
}

v1::Pool ShownTo(const Caller& caller, const Pool& pool) {
  v1::Pool shown = ToApi(pool);
  if (!caller.is_admin) shown.clear_settings();
  return shown;
}

absl::Status CheckKeepsUsersOut(const Caller& caller,
                                const PoolSettings& pool) {
  if (!caller.is_of_team) return absl::OkStatus();
  if (pool.provider == kCommandProvider)
    return At("scripts", CheckScriptsAreGuarded(pool.scripts));
  return absl::FailedPreconditionError(
      "a local pool would run users' jobs as the scheduler's account, "
      "which holds every key; on a team's cluster use --scripts");
}

absl::StatusOr<PoolSettings> Changed(const ClusterState& state,
                                     const Pool& pool,
                                     const v1::UpdatePoolRequest& request) {
  if (pool.removing)
    return absl::FailedPreconditionError(absl::StrCat(
        "the pool ", pool.name,
        " is being removed; create it again when it is gone, which `muster "
        "pools remove --force` has happen at once"));
  v1::Pool wanted = request.pool();
  // Those that it has stay, unless the request says otherwise of them.
  if (!wanted.settings().empty())
    wanted.mutable_settings()->insert(pool.settings.begin(),
                                      pool.settings.end());
  if (!wanted.labels().empty())
    wanted.mutable_labels()->insert(pool.labels.begin(), pool.labels.end());
  v1::Pool changed;
  Fill(pool, changed);
  RETURN_IF_ERROR(ApplyChange(
      wanted, request.update_mask(),
      {"provider", "scripts", "settings", "min_nodes", "max_nodes", "idle",
       "boot_timeout", "price", "gpus", "gpu_model", "gpu_memory_bytes", "cpus",
       "memory_bytes", "labels", "fake_gpus"},
      changed));
  if (changed.provider() != pool.provider)
    return absl::InvalidArgumentError(
        "provider: cannot be changed, since another could not delete the "
        "pool's machines; create a second pool");
  ASSIGN_OR_RETURN(PoolSettings settings, FromApi(changed));
  // Those that failed to start must not stand in the way of the remedy.
  const bool has_machines =
      std::ranges::any_of(pool.machines, [&](const auto& machine) {
        return machine.second.phase == PoolMachine::Phase::kBooting ||
               state.nodes.contains(machine.first);
      });
  if (has_machines &&
      (settings.scripts != pool.scripts || settings.settings != pool.settings))
    return absl::FailedPreconditionError(absl::StrCat(
        "the pool ", pool.name,
        " has machines, which other scripts or settings might not find to "
        "delete; first empty it with --max-nodes 0, or create a second pool"));
  return settings;
}

class PoolService final : public v1::PoolService::Service {
 public:
  PoolService(const Authenticator& auth, AccessStore& access_store,
              Engine& engine, ConnectedAgents& agents)
      : auth_(auth),
        access_store_(access_store),
        engine_(engine),
        fleet_(agents) {}

  grpc::Status ListPools(ServerContext* context,
                         const v1::ListPoolsRequest* request,
                         v1::ListPoolsResponse* response) override {
    return InCore(*context, [&](const Caller& caller, Cluster& cluster) {
      return PageByName(*request, cluster.state().pools, *response,
                        [&](const Pool& pool) {
                          *response->add_pools() = ShownTo(caller, pool);
                        });
    });
  }

  grpc::Status GetPool(ServerContext* context,
                       const v1::GetPoolRequest* request,
                       v1::GetPoolResponse* response) override {
    return InCore(*context, [&](const Caller& caller, Cluster& cluster) {
      ASSIGN_OR_RETURN(const Pool* pool, FindPool(cluster, request->name()));
      *response->mutable_pool() = ShownTo(caller, *pool);
      return absl::OkStatus();
    });
  }

  grpc::Status CreatePool(ServerContext* context,
                          const v1::CreatePoolRequest* request,
                          v1::CreatePoolResponse* response) override {
    const absl::StatusOr<PoolSettings> settings = FromApi(request->pool());
    if (!settings.ok()) return ToGrpc(settings.status());
    return InCore(*context, [&](const Caller& caller, Cluster& cluster) {
      RETURN_IF_ERROR(CheckKeepsUsersOut(caller, *settings));
      if (const auto known = FindPool(cluster, settings->name); known.ok())
        return absl::AlreadyExistsError(
            absl::StrCat("there is a pool ", settings->name, " already; ",
                         (*known)->removing ? "wait until it has been removed"
                                            : "`muster pools set` changes it"));
      if (cluster.state().pools.size() >= kMaxPools)
        return absl::FailedPreconditionError(absl::StrCat(
            "a cluster has at most ", kMaxPools, " pools; remove one"));
      *response->mutable_pool() = Set(cluster, *settings);
      return absl::OkStatus();
    });
  }

  grpc::Status UpdatePool(ServerContext* context,
                          const v1::UpdatePoolRequest* request,
                          v1::UpdatePoolResponse* response) override {
    return InCore(*context, [&](const Caller& caller, Cluster& cluster) {
      ASSIGN_OR_RETURN(const Pool* pool,
                       FindPool(cluster, request->pool().name()));
      ASSIGN_OR_RETURN(const PoolSettings settings,
                       Changed(cluster.state(), *pool, *request));
      RETURN_IF_ERROR(CheckKeepsUsersOut(caller, settings));
      *response->mutable_pool() = Set(cluster, settings);
      return absl::OkStatus();
    });
  }

  grpc::Status DeletePool(ServerContext* /*context*/,
                          const v1::DeletePoolRequest* request,
                          v1::DeletePoolResponse* /*response*/) override {
    std::vector<std::string> forgotten;
    absl::Status status = engine_.Call([&](Cluster& cluster) {
      ASSIGN_OR_RETURN(const Pool* pool, FindPool(cluster, request->name()));
      for (const auto& [node, machine] : pool->machines) {
        if (request->force()) forgotten.push_back(node);
      }
      return cluster.pools().Remove(request->name(), request->force());
    });
    for (const std::string& node : forgotten)
      status.Update(RevokeNodeToken(access_store_, fleet_, node).status());
    return ToGrpc(status);
  }

  grpc::Status EmptyPools(ServerContext* context,
                          const v1::EmptyPoolsRequest* /*request*/,
                          v1::EmptyPoolsResponse* /*response*/) override {
    return InCore(*context, [&](const Caller& /*caller*/, Cluster& cluster) {
      cluster.pools().EmptyAll();
      return absl::OkStatus();
    });
  }

 private:
  static v1::Pool Set(Cluster& cluster, const PoolSettings& settings) {
    cluster.pools().Set(settings);
    cluster.Reconsider();
    return ToApi(cluster.state().pools.at(settings.name));
  }

  grpc::Status InCore(
      const ServerContext& context,
      absl::FunctionRef<absl::Status(const Caller&, Cluster&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      return engine_.Call(
          [&](Cluster& cluster) { return serve(caller, cluster); });
    });
  }

  const Authenticator& auth_;
  AccessStore& access_store_;
  Engine& engine_;
  ConnectedAgents& fleet_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePoolService(const Authenticator& auth,
                                               AccessStore& access_store,
                                               Engine& engine,
                                               ConnectedAgents& agents) {
  return std::make_unique<PoolService>(auth, access_store, engine, agents);
}

}  // namespace muster::scheduler
