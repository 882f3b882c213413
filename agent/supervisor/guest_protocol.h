// A guest is a further process in a task that runs. The agent asks for one on a
// new connection to the supervisor, which answers there when the guest has
// ended. If the agent closes the connection first, the guest gets SIGHUP.

#ifndef MUSTER_AGENT_SUPERVISOR_GUEST_PROTOCOL_H_
#define MUSTER_AGENT_SUPERVISOR_GUEST_PROTOCOL_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

struct GuestRequest {
  // Empty is the command of an interactive task.
  std::vector<std::string> command;
  // The value of TERM, if the streams are a terminal.
  std::optional<std::string> terminal_type;
  UniqueFd input;
  UniqueFd output;
  UniqueFd error;
};

struct GuestEnding {
  int exit_code = 0;
  std::string failure;  // Why it could not start.
};

// For the agent. Returns the connection.
absl::StatusOr<UniqueFd> RequestGuest(const TaskDirectory& directory,
                                      const GuestRequest& request);
// From all that the connection brought. Unset if the supervisor said nothing.
std::optional<GuestEnding> ParseGuestEnding(std::string_view messages);

// For the supervisor.
absl::StatusOr<GuestRequest> ReadGuestRequest(
    std::vector<UniqueFd> descriptors);
void SendGuestEnding(const UniqueFd& connection, const GuestEnding& ending);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_GUEST_PROTOCOL_H_
