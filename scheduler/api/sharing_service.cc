// muster.v1.SharingService.

#include <memory>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "muster/v1/sharing_service.grpc.pb.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/services.h"
#include "scheduler/api/update_mask.h"
#include "scheduler/api/users.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/core/cluster.h"
#include "scheduler/engine/engine.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {
namespace {

using grpc::ServerContext;

constexpr size_t kMaxQueues = 1000;
constexpr size_t kMaxUserNameBytes = 256;

absl::Status CheckRange(std::string_view field, std::optional<int> value,
                        int min, int max) {
  if (!value || (*value >= min && *value <= max)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, ": ", *value, " is not from ", min, " to ", max));
}

absl::Status CheckQueue(const QueueRecord& queue) {
  RETURN_IF_ERROR(At("a queue's name", CheckPlainName(queue.name)));
  RETURN_IF_ERROR(CheckRange("gpus", queue.gpus, 0, kMaxGpus));
  RETURN_IF_ERROR(CheckRange("max_gpus", queue.max_gpus, 0, kMaxGpus));
  RETURN_IF_ERROR(At("node_labels", CheckLabels(queue.node_labels)));
  if (queue.gpus && queue.max_gpus && *queue.max_gpus < *queue.gpus)
    return absl::InvalidArgumentError(absl::StrCat(
        "the ceiling of ", *queue.max_gpus, " would be below the guarantee of ",
        *queue.gpus, "; raise --max-gpus, or lower --gpus"));
  for (const absl::Duration limit :
       {queue.default_time_limit, queue.max_time_limit}) {
    if (limit < absl::ZeroDuration() || limit > kLongestTimeLimit)
      return absl::InvalidArgumentError(
          "a time limit must be from 0, which is none, to " +
          TypedDuration(kLongestTimeLimit));
  }
  if (queue.max_time_limit > absl::ZeroDuration() &&
      queue.default_time_limit > queue.max_time_limit)
    return absl::InvalidArgumentError(absl::StrCat(
        "the default time limit of ", TypedDuration(queue.default_time_limit),
        " would be above the maximum of ", TypedDuration(queue.max_time_limit),
        "; change either"));
  return absl::OkStatus();
}

// What waits in each queue, with the elements that are yet to be made.
std::map<std::string_view, Use> CountWaiting(const ClusterState& state) {
  std::map<std::string_view, Use> waiting;
  for (const JobId id : state.waiting) {
    const JobSpec& spec = *state.jobs.at(id).spec;
    const int jobs = 1 + state.FollowersOf(id);
    waiting[spec.queue] +=
        Use::Of(spec, jobs * spec.demand.Milligpus(), 0, jobs);
  }
  return waiting;
}

void Show(const ClusterState& state, const Queue& queue, const Use& waiting,
          v1::Queue& out) {
  Fill(queue, out);
  out.set_guaranteed_gpus(FromThousandths(state.GuaranteeOf(queue)));
  out.set_used_gpus(FromThousandths(queue.use.milligpus));
  out.set_running_jobs(queue.use.jobs);
  out.set_waiting_gpus(FromThousandths(waiting.milligpus));
  out.set_waiting_jobs(waiting.jobs);
  int64_t nodes = std::ssize(queue.group->nodes);
  int64_t milligpus = queue.group->milligpus;
  for (const Slot* slot : queue.group->slots) {
    if (slot->has_node) continue;
    ++nodes;
    milligpus += slot->usable.Milligpus();
  }
  out.set_nodes(static_cast<int>(nodes));
  out.set_node_gpus(static_cast<int>(milligpus / kWholeGpu));
}

void Show(const ClusterState& state, const User& user, v1::User& out) {
  out.set_name(user.name);
  Fill(user.limits, out);
  out.set_used_gpus(FromThousandths(user.use.milligpus));
  out.set_running_jobs(user.use.jobs);
  out.set_recent_gpu_hours(user.RecentUse(state.now.steady) / 3600);
}

absl::Status ApplyUserChange(const v1::SetUserRequest& request,
                             v1::User& settings) {
  RETURN_IF_ERROR(ApplyChange(
      request.user(), request.update_mask(),
      {"max_gpus", "max_jobs", "max_priority", "admin", "account", "queues"},
      settings));
  const UserLimits limits = FromApi(settings);
  RETURN_IF_ERROR(CheckRange("max_gpus", limits.max_gpus, 0, kMaxGpus));
  RETURN_IF_ERROR(CheckRange("max_jobs", limits.max_jobs, 0, INT32_MAX));
  // Below 0 even a job that names no priority would be refused.
  return CheckRange("max_priority", limits.max_priority, 0, kMaxPriority);
}

class SharingService final : public v1::SharingService::Service {
 public:
  SharingService(AccessStore& access_store, Engine& engine,
                 ConnectedAgents& agents)
      : access_store_(access_store), engine_(engine), fleet_(agents) {}

  grpc::Status ListQueues(ServerContext* /*context*/,
                          const v1::ListQueuesRequest* request,
                          v1::ListQueuesResponse* response) override {
    return ToGrpc(engine_.Inspect([&](const Cluster& cluster) {
      const ClusterState& state = cluster.state();
      std::map<std::string_view, Use> waiting = CountWaiting(state);
      return PageByName(
          *request, state.queues, *response, [&](const Queue& queue) {
            Show(state, queue, waiting[queue.name], *response->add_queues());
          });
    }));
  }

  grpc::Status SetQueue(ServerContext* /*context*/,
                        const v1::SetQueueRequest* request,
                        v1::SetQueueResponse* response) override {
    return ToGrpc(engine_.Call([&](Cluster& cluster) {
      const ClusterState& state = cluster.state();
      const std::string& name = request->queue().name();
      v1::Queue settings;
      settings.set_name(name);
      if (const auto known = state.queues.find(name);
          known != state.queues.end()) {
        Fill(known->second, settings);
      } else if (state.queues.size() >= kMaxQueues) {
        return absl::FailedPreconditionError(absl::StrCat(
            "a cluster has at most ", kMaxQueues, " queues; remove one"));
      }
      RETURN_IF_ERROR(ApplyChange(request->queue(), request->update_mask(),
                                  {"gpus", "max_gpus", "node_labels",
                                   "default_time_limit", "max_time_limit"},
                                  settings));
      QueueRecord queue = FromApi(settings);
      RETURN_IF_ERROR(CheckQueue(queue));
      cluster.accounts().SetQueue(std::move(queue));
      cluster.Reconsider();
      Show(state, state.queues.at(name), CountWaiting(state)[name],
           *response->mutable_queue());
      return absl::OkStatus();
    }));
  }

  grpc::Status DeleteQueue(ServerContext* /*context*/,
                           const v1::DeleteQueueRequest* request,
                           v1::DeleteQueueResponse* /*response*/) override {
    return ToGrpc(RemoveQueue(request->name()));
  }

  grpc::Status ListUsers(ServerContext* /*context*/,
                         const v1::ListUsersRequest* request,
                         v1::ListUsersResponse* response) override {
    const auto users = access_store_.Users();
    return ToGrpc(engine_.Call([&](Cluster& cluster) {
      const ClusterState& state = cluster.state();
      if (users.empty())
        return PageByName(*request, state.users, *response,
                          [&](const User& user) {
                            Show(state, user, *response->add_users());
                          });
      return PageByName(
          *request, users, *response, [&](const TeamUser& team_user) {
            v1::User& shown = *response->add_users();
            scheduler::Fill(team_user, shown);
            if (const auto user = state.users.find(team_user.name());
                user != state.users.end())
              Show(state, user->second, shown);
          });
    }));
  }

  grpc::Status SetUser(ServerContext* /*context*/,
                       const v1::SetUserRequest* request,
                       v1::SetUserResponse* response) override {
    return ToGrpc(ChangeUser(*request, *response->mutable_user()));
  }

 private:
  absl::Status RemoveQueue(const std::string& queue) const {
    RETURN_IF_ERROR(engine_.Call([&](Cluster& cluster) {
      return cluster.accounts().RemoveQueue(queue);
    }));
    // A later queue of that name is another.
    for (const auto& [name, team_user] : access_store_.Users()) {
      if (std::ranges::count(team_user.queues(), queue) == 0) continue;
      RETURN_IF_ERROR(access_store_.ChangeUser(name, [&](TeamUser& changed) {
        auto& queues = *changed.mutable_queues();
        queues.erase(std::remove(queues.begin(), queues.end(), queue),
                     queues.end());
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

  absl::Status ChangeUser(const v1::SetUserRequest& request,
                          v1::User& shown) const {
    const std::string& name = request.user().name();
    if (name.empty() || name.size() > kMaxUserNameBytes ||
        name != Printable(name))
      return absl::InvalidArgumentError(
          absl::StrCat("a user's name must be plain text of 1 to ",
                       kMaxUserNameBytes, " bytes"));
    // First alone, so that a bad value changes nothing.
    v1::User asked;
    RETURN_IF_ERROR(ApplyUserChange(request, asked));
    if (access_store_.IsTeam() || asked.admin() || !asked.account().empty() ||
        !asked.queues().empty()) {
      RETURN_IF_ERROR(CheckIsTeam(access_store_));
      RETURN_IF_ERROR(CheckQueuesExist(engine_, asked));
      RETURN_IF_ERROR(access_store_.ChangeUser(name, [&](TeamUser& team_user) {
        scheduler::Fill(team_user, shown);
        RETURN_IF_ERROR(ApplyUserChange(request, shown));
        scheduler::Fill(team_user = TeamUserOf(shown), shown);
        return absl::OkStatus();
      }));
      fleet_.OnAccessChanged();
    }
    return engine_.Call([&](Cluster& cluster) {
      const ClusterState& state = cluster.state();
      v1::User settings;
      if (const auto known = state.users.find(name); known != state.users.end())
        Fill(known->second.limits, settings);
      RETURN_IF_ERROR(ApplyUserChange(request, settings));
      cluster.accounts().SetLimits(name, FromApi(settings));
      Show(state, state.users.at(name), shown);
      return absl::OkStatus();
    });
  }

  AccessStore& access_store_;
  Engine& engine_;
  ConnectedAgents& fleet_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSharingService(AccessStore& access_store,
                                                  Engine& engine,
                                                  ConnectedAgents& agents) {
  return std::make_unique<SharingService>(access_store, engine, agents);
}

}  // namespace muster::scheduler
