// Stand-ins for `ssh` and `pdsh`, with which launchers such as mpirun start
// their processes on a job's nodes. Such a process is a step of the job, and
// has the caller's variables.

#ifndef MUSTER_AGENT_EXEC_REMOTE_SHELL_H_
#define MUSTER_AGENT_EXEC_REMOTE_SHELL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace muster::agent {

// These return the exit status. For anything but a command on the job's nodes,
// the real program takes this process's place.
absl::StatusOr<int> Ssh(const std::vector<std::string>& words);
absl::StatusOr<int> Pdsh(const std::vector<std::string>& words);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_REMOTE_SHELL_H_
