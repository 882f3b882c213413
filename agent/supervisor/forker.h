// Makes supervisors by forking one idle muster-supervisor, since loading the
// program anew takes several times as long as the whole of a short job.

#ifndef MUSTER_AGENT_SUPERVISOR_FORKER_H_
#define MUSTER_AGENT_SUPERVISOR_FORKER_H_

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "agent/supervisor/jobs_unit.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The agent's end. The idle process is started when it is first needed, and
// again if it has died, and it exits with the agent. Safe for any number of
// threads.
class Forker {
 public:
  // With a `unit`, the supervisors run in that.
  Forker(Path program, std::optional<JobsUnit> unit)
      : program_(std::move(program)), unit_(std::move(unit)) {}

  // The supervisor writes its own troubles to `log`, and holds the others open.
  // If it cannot be forked, `log` says why and `listener` is closed.
  absl::Status StartSupervisor(const TaskDirectory& directory,
                               const UniqueFd& log, const UniqueFd& listener,
                               std::span<const UniqueFd> port_claims);

 private:
  absl::Status Restart(const TaskDirectory& directory);

  const Path program_;
  const std::optional<JobsUnit> unit_;
  std::mutex mutex_;
  UniqueFd socket_;
};

// What a supervisor starts with.
struct SupervisorArgs {
  TaskDirectory directory;
  UniqueFd listener;
  std::vector<UniqueFd> port_claims;
};

// Whether these are the arguments that a Forker gives.
bool IsForkersCommandLine(std::span<char*> arguments);

// The idle process's end. It returns in each child, which has a session of its
// own and the task's directory as its argument; and unset once the agent is
// gone.
std::optional<SupervisorArgs> ForkSupervisors(std::span<char*> arguments);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_FORKER_H_
