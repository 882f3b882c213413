// The job's side of a task's directory: what is put there before it starts, and
// what is kept from there afterwards.

#ifndef MUSTER_AGENT_TASKS_WORKSPACE_H_
#define MUSTER_AGENT_TASKS_WORKSPACE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/units.h"

namespace muster::agent {

// Makes the directory afresh, with the code, the inputs and the checkpoint to
// resume from.
absl::Status StageWorkspace(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory,
                            const Interrupted& interrupted);

// For files that the job made outside ./outputs, which itself has no limit of
// size.
struct StrayLimits {
  int64_t bytes = kGiB;
  size_t files = 10'000;
};

struct Harvest {
  std::vector<LocalFile> files;
  // Names what was left behind, and why.
  std::vector<std::string> notes;
};

// The content of ./outputs, and beside it the other files that the job made or
// changed, the smallest first.
Harvest HarvestWorkspace(const NodeContext& node,
                         const wire::Assignment& assignment,
                         const TaskDirectory& directory,
                         StrayLimits limits = {});

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_WORKSPACE_H_
