// What the samples of ranks that were watched for a while say.

#ifndef MUSTER_SCHEDULER_DIAGNOSIS_STRAGGLER_H_
#define MUSTER_SCHEDULER_DIAGNOSIS_STRAGGLER_H_

#include <optional>
#include <string>

#include "scheduler/diagnosis/stack_groups.h"

namespace muster::scheduler {

// Whether they were watched, and no rank moved on meanwhile.
bool StoodStill(const JobStacks& stacks);

struct Straggler {
  int rank = 0;
  std::string words;
};

// A rank that waits far less than most do.
std::optional<Straggler> FindStraggler(const JobStacks& stacks);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_DIAGNOSIS_STRAGGLER_H_
