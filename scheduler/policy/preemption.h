// Who makes room for whom.

#ifndef MUSTER_SCHEDULER_POLICY_PREEMPTION_H_
#define MUSTER_SCHEDULER_POLICY_PREEMPTION_H_

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/sketch.h"
#include "scheduler/policy/tenants.h"

namespace muster::scheduler {

// Whether it runs in room that was reserved for that job.
bool YieldsTo(const Running& running, const Contender& contender);

// Has each node where the contender may have a job stopped, and perhaps some
// more. They are in no order, and may repeat.
std::vector<const Node*> NodesExposedTo(const ClusterState& state,
                                        const Sketch& sketch,
                                        const Contender& contender,
                                        Tenants& tenants);

// When the job is out of the contender's way at the latest.
absl::Duration ClearedBy(const ClusterState& state, const Sketch& sketch,
                         const Contender& contender, const Running& running);

struct Clearance {
  struct Victim {
    const Running* running = nullptr;
    bool is_reclaimed = false;  // For the guarantee of the contender's queue.
  };

  std::vector<Victim> victims;  // With those that are leaving anyway.
  std::vector<Spot> spots;
};

// Cuts a node's room down to what the contender may take. False if it may not
// use the node.
using Restriction = absl::FunctionRef<bool(const Node&, Room&)>;

// The cheapest set of jobs that it finds without which the whole of the
// contender fits, on the nodes and within `limits`. Jobs that are leaving cost
// nothing; then come those of the lowest priority, the most service and the
// least unsaved work.
std::optional<Clearance> PlanClearance(const ClusterState& state,
                                       const Sketch& sketch,
                                       const Contender& contender,
                                       const Limits& limits, Tenants& tenants,
                                       Restriction restrict);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PREEMPTION_H_
