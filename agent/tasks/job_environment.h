// Puts a task into the image and the conda environment that its job names.

#ifndef MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_
#define MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/environments/conda.h"
#include "agent/environments/image.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"

namespace muster::agent {

struct JobEnvironment {
  std::optional<Image> image;
  std::optional<CondaEnvironment> conda;
};

// Pulls and builds what the node lacks. INVALID_ARGUMENT if the job is at
// fault.
absl::StatusOr<JobEnvironment> PrepareEnvironment(
    const NodeContext& node, const wire::Assignment& assignment,
    const TaskDirectory& directory, const BuildWatcher& watcher);

// Gives the launch its wrapper, and changes the job's variables to suit.
void EnterEnvironment(const NodeContext& node,
                      const wire::Assignment& assignment,
                      const TaskDirectory& directory,
                      const JobEnvironment& environment,
                      std::map<std::string, std::string>& variables,
                      Launch& launch);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_JOB_ENVIRONMENT_H_
