// How a job's saved files are laid out for people, and for other jobs.

#ifndef MUSTER_SCHEDULER_BLOBS_OUTPUTS_H_
#define MUSTER_SCHEDULER_BLOBS_OUTPUTS_H_

#include <span>
#include <string>

#include "common/files/entries.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// One node's files, with those of ./outputs at the top, the others of the
// working folder beside them, and in `checkpoints` what was never committed.
// A link that would no longer reach its target becomes a copy of it.
Entries OutputsIn(const Entries& saved, const Job& job);

struct NodeFiles {
  std::string node;
  Entries entries;
};

// Where nodes disagree about a path, a later node's version goes under its
// name, or without one is left out.
Entries MergeNodes(std::span<const NodeFiles> nodes);

// What one node has of the checkpoint, with paths from the checkpoint folder.
Entries CheckpointIn(const Entries& saved, const std::string& name);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_OUTPUTS_H_
