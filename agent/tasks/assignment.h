// What follows from a task's assignment, and its copy in the task's directory.
#ifndef MUSTER_AGENT_TASKS_ASSIGNMENT_H_
#define MUSTER_AGENT_TASKS_ASSIGNMENT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Whether the processes get RANK, WORLD_SIZE and their kin.
inline bool IsRanked(const muster::v1::JobSpec& spec) {
  return (spec.ddp() || spec.procs_per_node() > 0) && !spec.mpi();
}

// With the parameters in their places.
std::vector<std::string> CommandOf(const muster::v1::JobSpec& spec);

absl::Status WriteAssignment(const TaskDirectory& directory,
                             const v1::Assignment& assignment);
// DATA_LOSS if the file is damaged.
absl::StatusOr<v1::Assignment> ReadAssignment(const TaskDirectory& directory);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_ASSIGNMENT_H_
