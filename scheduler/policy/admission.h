#ifndef MUSTER_SCHEDULER_POLICY_ADMISSION_H_
#define MUSTER_SCHEDULER_POLICY_ADMISSION_H_

#include "absl/status/status.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// OUT_OF_RANGE for a job that is larger than its queue's nodes, its ceiling or
// its owner's limit.
absl::Status CheckCouldRun(const ClusterState& state, const JobSpec& spec,
                           const User& owner);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_ADMISSION_H_
