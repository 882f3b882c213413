// Where a job fits: all of its nodes or none, each by best fit.
//
// Best fit takes the node with the fewest free GPUs that is enough, then the
// fewest free CPUs, then the least free memory. Whole nodes thus stay whole for
// large jobs, and jobs without GPUs go where they are least in the way.

#ifndef MUSTER_SCHEDULER_POLICY_PLACEMENT_H_
#define MUSTER_SCHEDULER_POLICY_PLACEMENT_H_

#include <optional>
#include <vector>

#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// What the filters said of the nodes, when a job found no place.
struct Refusal {
  int offline = 0;
  int draining = 0;
  int set_aside = 0;
  int lack_gpus = 0;
  int lack_cpus = 0;
  int lack_memory = 0;
  int suitable = 0;  // But too few.
};

// A grant for each node rank, from what is free now. Suspect nodes, and one
// where the job has just failed for nothing, are taken only if need be.
std::optional<std::vector<Grant>> Place(const ClusterState& state,
                                        const Job& job);

// Runs the filters of Place over every node.
Refusal CountRefusals(const ClusterState& state, const Demand& demand);

enum class NodeSet : uint8_t { kOpen, kKnown };

// Whether these nodes could hold the job if nothing else ran on them: this
// tells "not now" from "never".
bool FitsWhenEmpty(const ClusterState& state, const Demand& demand,
                   NodeSet nodes);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PLACEMENT_H_
