// Who makes room for whom.

#ifndef MUSTER_SCHEDULER_POLICY_PREEMPTION_H_
#define MUSTER_SCHEDULER_POLICY_PREEMPTION_H_

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/preemption_index.h"
#include "scheduler/policy/what_if_state.h"

namespace muster::scheduler {

// Whether it runs in room that was reserved for that job.
bool YieldsTo(const Running& running, const WaitingJob& waiting_job);

// Has each node where the waiting job may have a job stopped, and perhaps some
// more. They are in no order, and may repeat.
std::vector<const Node*> NodesExposedTo(const ClusterState& state,
                                        const WhatIfState& what_if,
                                        const WaitingJob& waiting_job,
                                        PreemptionIndex& preemption_index);

// When the job is out of the waiting job's way at the latest.
absl::Duration ClearedBy(const ClusterState& state, const WhatIfState& what_if,
                         const WaitingJob& waiting_job, const Portion& portion);

struct PreemptionPlan {
  struct Victim {
    Portion portion;
    bool is_reclaimed = false;  // For the guarantee of the waiting job's queue.
  };

  std::vector<Victim> victims;  // With those that are leaving anyway.
  std::vector<TaskPlacement> placements;
};

// Cuts a node's room down to what the waiting job may take. False if it may not
// use the node.
using Restriction = absl::FunctionRef<bool(const Node&, Resources&)>;

// The cheapest set of jobs that it finds without which the whole of the
// waiting job fits, on the nodes and within `limits`. Jobs that are leaving
// cost nothing; then come elastic jobs' extra GPUs, and then jobs of the lowest
// priority, the most service and the least unsaved work.
std::optional<PreemptionPlan> PlanPreemption(const ClusterState& state,
                                             const WhatIfState& what_if,
                                             const WaitingJob& waiting_job,
                                             const Limits& limits,
                                             PreemptionIndex& preemption_index,
                                             Restriction restrict);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PREEMPTION_H_
