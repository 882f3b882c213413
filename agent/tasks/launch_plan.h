// Works out what a task's processes find: their directory and their variables.

#ifndef MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_
#define MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/job_environment.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

std::vector<api::Gpu> GrantedGpus(const NodeContext& node,
                                  const wire::Assignment& assignment);

// Fails if the node lacks something that the job counts on. A gang asks this
// before any of it starts.
absl::Status CheckNodeSuits(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory);

// Fails if a GPU of the task is gone, broken or held by someone else.
absl::Status CheckGpus(const NodeContext& node,
                       const wire::Assignment& assignment);

// `assignment` must have its master_port.
Launch PlanLaunch(const NodeContext& node, const wire::Assignment& assignment,
                  const TaskDirectory& directory,
                  const JobEnvironment& environment);

// See TaskReport.master_port.
int PortsToClaim(const wire::Assignment& assignment);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_LAUNCH_PLAN_H_
