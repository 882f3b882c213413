#ifndef MUSTER_AGENT_TASKS_MPI_HOSTS_H_
#define MUSTER_AGENT_TASKS_MPI_HOSTS_H_

#include "absl/status/statusor.h"
#include "agent/exec/node_variables.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Writes the files that tell MPI's launchers the job's nodes and slots, and
// returns the variables that lead to them. The job finds Muster below `prefix`.
absl::StatusOr<Variables> WriteHostFiles(const wire::Assignment& assignment,
                                         const TaskDirectory& directory,
                                         const Path& prefix);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_MPI_HOSTS_H_
