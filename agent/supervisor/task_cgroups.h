#ifndef MUSTER_AGENT_SUPERVISOR_TASK_CGROUPS_H_
#define MUSTER_AGENT_SUPERVISOR_TASK_CGROUPS_H_

#include <map>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// The cgroups that a launch names, with its memory limit, its share of the CPUs
// and its fence around the GPUs. With version 2 these are one cgroup. The
// caller stays outside, where the task's limits cannot kill or starve it.
class TaskCgroups {
 public:
  explicit TaskCgroups(const Launch& launch) : status_(Make(launch)) {}
  TaskCgroups(const TaskCgroups&) = delete;
  TaskCgroups& operator=(const TaskCgroups&) = delete;
  ~TaskCgroups();

  // RESOURCE_EXHAUSTED if one could not be made.
  const absl::Status& status() const { return status_; }

  // Has the children that `spawn` starts be born in them.
  absl::Status Confine(absl::FunctionRef<absl::Status()> spawn) const;

 private:
  absl::Status Make(const Launch& launch);

  std::map<Path, Path> homes_;  // For each, the caller's own in its hierarchy.
  const absl::Status status_;
};

// For a task whose supervisor died.
void RemoveCgroups(const Launch& launch);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_TASK_CGROUPS_H_
