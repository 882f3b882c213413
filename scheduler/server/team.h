#ifndef MUSTER_SCHEDULER_SERVER_TEAM_H_
#define MUSTER_SCHEDULER_SERVER_TEAM_H_

// Makes a state directory a team's, and keeps its certificate current.

#include <string>

#include "absl/status/statusor.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/server/settings.h"

namespace muster::scheduler {

// Without a certificate in `settings`, it names the authority's, if there is an
// authority, and renews that for as long as the process lives.
absl::StatusOr<Front> SetUpFront(const StateLayout& layout, Settings& settings);

// Does what --invite-admin says, and returns the lines to print.
absl::StatusOr<std::string> InviteAdmin(const StateLayout& layout,
                                        Roster& roster, Settings settings);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_TEAM_H_
