#ifndef MUSTER_SCHEDULER_API_USERS_H_
#define MUSTER_SCHEDULER_API_USERS_H_

// A team's users, as the API has them.

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/v1/sharing_service.pb.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// FAILED_PRECONDITION on a one-person cluster.
absl::Status CheckIsTeam(AccessStore& access_store);
// INVALID_ARGUMENT if one of the user's queues does not exist.
absl::Status CheckQueuesExist(Engine& engine, const v1::User& user);

void Fill(const TeamUser& team_user, v1::User& out);
TeamUser TeamUserOf(const v1::User& user);

// Returns whether it had one.
absl::StatusOr<bool> RevokeNodeToken(AccessStore& access_store,
                                     ConnectedAgents& agents,
                                     const std::string& node);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_USERS_H_
