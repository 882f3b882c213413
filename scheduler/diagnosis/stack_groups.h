#ifndef MUSTER_SCHEDULER_DIAGNOSIS_STACK_GROUPS_H_
#define MUSTER_SCHEDULER_DIAGNOSIS_STACK_GROUPS_H_

#include <string>
#include <vector>

#include "muster/v1/job_service.pb.h"
#include "scheduler/diagnosis/place.h"

namespace muster::scheduler {

// What an attempt's tasks have told of their stacks.
struct JobStacks {
  std::vector<StackCapture> captures;
  std::vector<int> exited_ranks;
  std::vector<std::string> silent_nodes;  // That sent none.
};

// Groups the ranks by where they are, and picks the odd one: one that does not
// wait while others do, or else one of a minority.
v1::GetStacksResponse GroupStacks(const JobStacks& stacks);

// For other ranks.
bool AnyRankWaits(const JobStacks& stacks);
bool AllRanksWait(const JobStacks& stacks);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_DIAGNOSIS_STACK_GROUPS_H_
