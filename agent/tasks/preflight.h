// Whether the node has what a task counts on.

#ifndef MUSTER_AGENT_TASKS_PREFLIGHT_H_
#define MUSTER_AGENT_TASKS_PREFLIGHT_H_

#include <vector>

#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

std::vector<api::Gpu> AllocatedGpus(const NodeContext& node,
                                    const wire::Assignment& assignment);

// Fails if the node lacks something that the job counts on. A gang asks this
// before any of it starts.
absl::Status CheckNodeSuits(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory);

// Fails if a GPU of the task is gone, broken or held by someone else.
absl::Status CheckGpus(const NodeContext& node,
                       const wire::Assignment& assignment);

// The one that was active at submission, where the job would use it.
bool LacksPythonEnvironment(const wire::Assignment& assignment,
                            const TaskDirectory& directory);

// Fails if the command is the Python of that missing environment.
absl::Status CheckHasPython(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory);
// What to do about it, going by the snapshot's files.
std::string RemedyForPython(const NodeContext& node, const api::JobSpec& spec);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_PREFLIGHT_H_
