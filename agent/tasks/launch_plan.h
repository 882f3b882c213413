// Works out what a task's processes find: their directory and their variables.

#ifndef MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_
#define MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/job_environment.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

// `assignment` must have its master_port.
absl::StatusOr<Launch> PlanLaunch(const NodeContext& node,
                                  const wire::Assignment& assignment,
                                  const TaskDirectory& directory,
                                  const Path& seen_as,
                                  const JobEnvironment& environment);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_
