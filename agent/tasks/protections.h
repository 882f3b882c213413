#ifndef MUSTER_AGENT_TASKS_PROTECTIONS_H_
#define MUSTER_AGENT_TASKS_PROTECTIONS_H_

#include "agent/supervisor/cgroup.h"
#include "common/base/file.h"

namespace muster::agent {

// What this agent can do to keep tasks from harming each other.
struct Protections {
  // Where a task's cgroup is made. Each is empty if that cannot be done.
  Path memory_parent;
  Path cpu_parent;
  Path fence_parent;
  bool own_shared_memory = false;
  bool mounts_job_folder = false;
};

// For an agent without a JobsUnit: cgroups below its own, which all the agents
// there share so that their tasks' weights compare.
Cgroups CgroupsBelowOwn();

// Tries each protection out, with tasks' cgroups in `parents`.
Protections FindProtections(Cgroups parents, bool wants_fence);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_PROTECTIONS_H_
