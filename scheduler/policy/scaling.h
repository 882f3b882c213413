// When pools grow and shrink.

#ifndef MUSTER_SCHEDULER_POLICY_SCALING_H_
#define MUSTER_SCHEDULER_POLICY_SCALING_H_

#include "scheduler/core/policy.h"
#include "scheduler/policy/growth.h"

namespace muster::scheduler {

// Starts what `growth` asks for and what the minimums lack. Retires the nodes
// that are lost, that have no slot any more, or that have been idle for long
// enough and that no waiting job counts on.
Scaling PlanScaling(const ClusterState& state, const Growth& growth);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_SCALING_H_
