#ifndef MUSTER_SCHEDULER_API_MEMBERS_H_
#define MUSTER_SCHEDULER_API_MEMBERS_H_

// A team's users, as the API has them.

#include "absl/status/status.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// FAILED_PRECONDITION on a one-person cluster.
absl::Status CheckIsTeam(const Backend& backend);
// INVALID_ARGUMENT if one of the user's queues does not exist.
absl::Status CheckQueuesExist(const Backend& backend, const v1::User& user);

void Fill(const Member& member, v1::User& out);
Member MemberOf(const v1::User& user);

// Returns whether it had one.
absl::StatusOr<bool> RevokeNodeToken(const Backend& backend,
                                     const std::string& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MEMBERS_H_
