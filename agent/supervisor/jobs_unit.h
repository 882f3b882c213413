// muster-jobs.service, the systemd unit in which supervisors and tasks run.
//
// They cannot run in the agent's. A cgroup whose children have limits may hold
// no process itself, so systemd could not start the agent again while a job
// runs. And at a shutdown jobs must stop first, while the agent can still store
// what they leave.

#ifndef MUSTER_AGENT_SUPERVISOR_JOBS_UNIT_H_
#define MUSTER_AGENT_SUPERVISOR_JOBS_UNIT_H_

#include <sys/types.h>

#include <utility>

#include "absl/status/statusor.h"
#include "agent/supervisor/cgroup.h"
#include "common/base/file.h"

namespace muster::agent {

class JobsUnit {
 public:
  // The unit's runtime directory, where its main process leaves its pid.
  explicit JobsUnit(Path directory) : directory_(std::move(directory)) {}

  // The main process. It only keeps the unit active, until SIGTERM. Then it has
  // every supervisor stop its task, and returns when they have.
  absl::Status Hold() const;

  // The rest is for the agent. False from the moment that it begins to stop.
  bool IsActive() const { return Exists(PidFile()); }

  // Its cgroups, in which tasks' may be made. It waits a while for the unit,
  // which starts after the agent so as to stop before it.
  absl::StatusOr<Cgroups> AwaitCgroups() const;

  // Moves a process into the unit.
  absl::Status Admit(pid_t pid) const;

 private:
  Path PidFile() const { return directory_ / "pid"; }
  absl::StatusOr<Cgroups> CgroupsOfMainProcess() const;

  Path directory_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_JOBS_UNIT_H_
