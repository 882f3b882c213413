// What is kept from a task's directory once its processes are gone.

#ifndef MUSTER_AGENT_TASKS_HARVEST_H_
#define MUSTER_AGENT_TASKS_HARVEST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/units.h"

namespace muster::agent {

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

#endif  // MUSTER_AGENT_TASKS_HARVEST_H_
