#ifndef MUSTER_SCHEDULER_API_MEMBERS_H_
#define MUSTER_SCHEDULER_API_MEMBERS_H_

// A team's users, as the API has them.

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/api/fleet.h"
#include "scheduler/auth/roster.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// FAILED_PRECONDITION on a one-person cluster.
absl::Status CheckIsTeam(Roster& roster);
// INVALID_ARGUMENT if one of the user's queues does not exist.
absl::Status CheckQueuesExist(Engine& engine, const v1::User& user);

void Fill(const Member& member, v1::User& out);
Member MemberOf(const v1::User& user);

// Returns whether it had one.
absl::StatusOr<bool> RevokeNodeToken(Roster& roster, Fleet& fleet,
                                     const std::string& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MEMBERS_H_
