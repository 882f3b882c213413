#ifndef MUSTER_SCHEDULER_SERVER_TEAM_H_
#define MUSTER_SCHEDULER_SERVER_TEAM_H_

// Makes a state directory a team's, and keeps its certificate current.

#include <string>

#include "absl/status/statusor.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/pools/provider.h"
#include "scheduler/server/settings.h"

namespace muster::scheduler {

// Without a certificate in `settings`, it names the authority's, if there is an
// authority, and renews that for as long as the process lives.
absl::StatusOr<PublicAddress> SetUpPublicAddress(const StateLayout& layout,
                                                 Settings& settings);

// So that a standby's settings fail now, and not when it takes over.
absl::Status CheckCouldServe(const StateLayout& layout, ListenOptions listen);

// For a pool's machine. On a team's cluster each gets a token of its own.
absl::StatusOr<JoinConfig> AdmitNode(AccessStore& access_store,
                                     const PublicAddress& public_address,
                                     ConnectedAgents& agents,
                                     const StateLayout& layout,
                                     const std::string& node);

// Does what --invite-admin says, and returns the lines to print.
absl::StatusOr<std::string> InviteAdmin(const StateLayout& layout,
                                        AccessStore& access_store,
                                        Settings settings);

// Lets `muster backup` on this machine do without a sign-in.
absl::Status WriteBackupAccess(const Settings& settings,
                               const PublicAddress& public_address,
                               const Tokens& tokens);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_TEAM_H_
