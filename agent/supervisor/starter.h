// Starts a task's processes.

#ifndef MUSTER_AGENT_SUPERVISOR_STARTER_H_
#define MUSTER_AGENT_SUPERVISOR_STARTER_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/exec_protocol.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// Gives the calling thread a mount namespace, unless it has one. It still sees
// what the machine mounts. False if that is not allowed.
bool TakeOwnMounts();

inline constexpr char kJobFolders[] = "/run/muster-job";
// Shows a task's directory at a path in that folder, to this thread alone and
// to what it starts.
absl::Status MountJobFolder(const Path& directory, const Path& seen_as);

// For this process and its descendants alone. Call it before any thread starts.
absl::Status ProtectCache(const Launch& launch);

// Enters the task's folder.
absl::Status EnterTask(const Launch& launch);

// Both of its streams go to `output`.
absl::StatusOr<pid_t> StartRank(const Launch& launch,
                                const Launch::Process& process,
                                const UniqueFd& output);

// It finds what one of the task's ranks does.
absl::StatusOr<pid_t> StartExecProcess(const Launch& launch,
                                       const ExecRequest& request);

// For an error of the above.
TaskFailure StartFailure(const absl::Status& status);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_STARTER_H_
