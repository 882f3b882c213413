// Puts a task into the image and the packages that its job names.

#ifndef MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_
#define MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/environments/image.h"
#include "agent/environments/package_environment.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "agent/tasks/tool_caches.h"

namespace muster::agent {

struct JobEnvironment {
  std::optional<Image> image;
  std::optional<PackageEnvironment> packages;
  ToolCaches caches;
};

// Pulls and builds what the node lacks, while the task's folder has only
// the snapshot. INVALID_ARGUMENT if the job is at
// fault.
absl::StatusOr<JobEnvironment> PrepareEnvironment(
    const NodeContext& node, const wire::Assignment& assignment,
    const TaskDirectory& directory, const BuildWatcher& watcher);

// Gives the launch its wrapper, and changes the job's variables to suit.
absl::Status EnterEnvironment(const NodeContext& node,
                              const wire::Assignment& assignment,
                              const TaskDirectory& directory,
                              const JobEnvironment& environment,
                              std::map<std::string, std::string>& variables,
                              Launch& launch);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_
