// The path at which a job finds its files. Frameworks record it, so it must be
// the same for every attempt, and for a rerun that resumes the job.

#ifndef MUSTER_AGENT_TASKS_JOB_FOLDER_H_
#define MUSTER_AGENT_TASKS_JOB_FOLDER_H_

#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// Returns the path at which the job will see its task's directory. With a mount
// namespace that is the same on every node, and the supervisor mounts it.
// Otherwise the directory moves to a name of the job's, and leaves a link.
Path PlaceJobFolder(const NodeContext& node, const wire::Assignment& assignment,
                    const TaskDirectory& directory);

// Undoes such a move, if there was one.
void ReclaimJobFolder(const TaskDirectory& directory);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_JOB_FOLDER_H_
