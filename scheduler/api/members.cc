#include "scheduler/api/members.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "scheduler/core/cluster.h"

namespace muster::scheduler {

absl::Status CheckIsTeam(Roster& roster) {
  if (roster.IsTeam()) return absl::OkStatus();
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

void Fill(const Member& member, v1::User& out) {
  out.set_name(member.name());
  out.set_admin(member.admin());
  out.set_account(member.account());
  *out.mutable_queues() = member.queues();
}

Member MemberOf(const v1::User& user) {
  Member member;
  member.set_name(user.name());
  member.set_admin(user.admin());
  member.set_account(user.account().empty() ? user.name() : user.account());
  const std::set<std::string> queues(user.queues().begin(),
                                     user.queues().end());
  member.mutable_queues()->Assign(queues.begin(), queues.end());
  return member;
}

absl::StatusOr<bool> RevokeNodeToken(Roster& roster, Fleet& fleet,
                                     const std::string& node) {
  ASSIGN_OR_RETURN(const std::vector<Credential> revoked,
                   roster.Revoke([&](const Credential& credential) {
                     return credential.kind() == Credential::KIND_NODE &&
                            credential.holder() == node;
                   }));
  if (!revoked.empty()) fleet.FollowRoster();
  return !revoked.empty();
}

}  // namespace muster::scheduler
