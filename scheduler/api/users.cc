#include "scheduler/api/users.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {

absl::Status CheckIsTeam(AccessStore& access_store) {
  if (access_store.IsTeam()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "this cluster is for one person; `muster init` makes one for a team");
}

absl::Status CheckQueuesExist(Engine& engine, const v1::User& user) {
  return engine.Call([&](Cluster& cluster) {
    for (const std::string& queue : user.queues()) {
      if (!cluster.state().queues.contains(queue))
        return absl::InvalidArgumentError(absl::StrCat(
            "queues: there is no queue '", Printable(queue.substr(0, 80)),
            "'; `muster queues set NAME` makes one"));
    }
    return absl::OkStatus();
  });
}

void Fill(const TeamUser& team_user, v1::User& out) {
  out.set_name(team_user.name());
  out.set_admin(team_user.admin());
  out.set_account(team_user.account());
  *out.mutable_queues() = team_user.queues();
}

TeamUser TeamUserOf(const v1::User& user) {
  TeamUser team_user;
  team_user.set_name(user.name());
  team_user.set_admin(user.admin());
  team_user.set_account(user.account().empty() ? user.name() : user.account());
  const std::set<std::string> queues(user.queues().begin(),
                                     user.queues().end());
  team_user.mutable_queues()->Assign(queues.begin(), queues.end());
  return team_user;
}

absl::StatusOr<bool> RevokeNodeToken(AccessStore& access_store,
                                     ConnectedAgents& agents,
                                     const std::string& node) {
  ASSIGN_OR_RETURN(const std::vector<Credential> revoked,
                   access_store.Revoke([&](const Credential& credential) {
                     return credential.kind() == Credential::KIND_NODE &&
                            credential.holder() == node;
                   }));
  if (!revoked.empty()) agents.OnAccessChanged();
  return !revoked.empty();
}

}  // namespace muster::scheduler
