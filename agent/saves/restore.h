#ifndef MUSTER_AGENT_SAVES_RESTORE_H_
#define MUSTER_AGENT_SAVES_RESTORE_H_

#include <vector>

#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/files/entries.h"

namespace muster::agent {

// What one node gets of a save: all nodes' files, since a loader may read any
// shard, and its own version where they differ.
struct Share {
  Entries own;       // It goes on saving these.
  Entries borrowed;  // Other nodes do.
};
Share ShareOf(const std::vector<Entries>& parts, int node_rank, int num_nodes);

// Writes the assignment's save and checkpoint over a task's directory that has
// been staged and handed over. Safe to repeat.
absl::Status RestoreFiles(const NodeContext& node,
                          const wire::Assignment& assignment,
                          const TaskDirectory& directory,
                          const Interrupted& interrupted);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_RESTORE_H_
