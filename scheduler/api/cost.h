// What a job costs on pools' nodes.

#ifndef MUSTER_SCHEDULER_API_COST_H_
#define MUSTER_SCHEDULER_API_COST_H_

#include "absl/time/time.h"
#include "muster/v1/job.pb.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// By its attempts, if any had a price.
void AddCost(const Job& job, absl::Time now, v1::Job& out);
// For one that waits, by the pools that could run it.
void AddQuote(const ClusterState& state, const Job& job, v1::Job& out);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_COST_H_
