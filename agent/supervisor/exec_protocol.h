// The one way to start a further process in a task that runs. The agent asks
// for one on a new connection to the supervisor, for `muster exec` and `shell`;
// the task asks on its own socket, for a step of `srun`. The supervisor answers
// there when the process has ended.
//
// If the connection is closed first, the agent's process gets SIGHUP and a step
// SIGKILL; a shell's viewer only leaves. Each further byte on it is a signal
// for a step, and each further `winsize` the new size of a viewer's window.

#ifndef MUSTER_AGENT_SUPERVISOR_EXEC_PROTOCOL_H_
#define MUSTER_AGENT_SUPERVISOR_EXEC_PROTOCOL_H_

#include <sys/ioctl.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

struct ExecRequest {
  // Empty is the command of an interactive task, or with `ssh` an SSH server.
  std::vector<std::string> command;
  // The value of TERM, if the streams are a terminal.
  std::optional<std::string> terminal_type;
  bool ssh = false;
  // Whose variables and CPUs it has, if not the first rank's.
  std::optional<int> rank;
  // Who wants to see the shell's own terminal, through the streams. As in
  // muster.v1.TunnelTarget.
  struct Viewer {
    std::string id;
    int64_t received_bytes = 0;
    winsize size = {};
  };
  std::optional<Viewer> viewer;
  // What a step has instead of the task's own. These may hold any bytes.
  struct Step {
    std::vector<std::string> environment;
    std::string directory;
    std::optional<mode_t> umask;
    std::map<int, uint64_t> limits;
    // As under sshd, what it starts in the background outlasts it.
    bool may_leave_processes = false;
  };
  std::optional<Step> step;
  UniqueFd input;
  UniqueFd output;
  UniqueFd error;
};

struct ExecResult {
  int exit_code = 0;
  std::string failure;  // Why it could not start.
  int signal = 0;       // That killed it, if any did.
};

// For the one who asks. Returns the connection.
absl::StatusOr<UniqueFd> RequestExec(const TaskDirectory& directory,
                                     const ExecRequest& request);
// From all that the connection brought. Unset if the supervisor said nothing.
std::optional<ExecResult> ParseExecResult(std::string_view messages);

// For the supervisor.
absl::StatusOr<ExecRequest> ReadExecRequest(std::vector<UniqueFd> descriptors);
void SendExecResult(const UniqueFd& connection, const ExecResult& ending);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_EXEC_PROTOCOL_H_
