#ifndef MUSTER_AGENT_TASKS_OWNERSHIP_H_
#define MUSTER_AGENT_TASKS_OWNERSHIP_H_

#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Gives a task's files to the Unix account of its job's owner.

// The account that the task is to run as, with no name if that is the agent's.
absl::StatusOr<UnixAccount> FindOwner(const NodeContext& node,
                                      const wire::Assignment& assignment);

// The same for a task that an earlier agent started.
UnixAccount RecallOwner(const NodeContext& node,
                        const wire::Assignment& assignment,
                        const TaskDirectory& directory);

// Whom its processes run as, owner or agent.
UnixAccount AccountOf(const NodeContext& node, const TaskDirectory& directory);

// For a directory that has been staged, which nobody else could enter so far.
absl::Status HandOver(const NodeContext& node, const TaskDirectory& directory);

// Where the task's images and conda environments are built. They run its
// owner's code, so no other account shares them.
absl::StatusOr<Path> EnvironmentsOf(const NodeContext& node,
                                    const TaskDirectory& directory);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_OWNERSHIP_H_
