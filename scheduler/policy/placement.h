// Where a job fits: all of its nodes or none.

#ifndef MUSTER_SCHEDULER_POLICY_PLACEMENT_H_
#define MUSTER_SCHEDULER_POLICY_PLACEMENT_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/policy/fit.h"
#include "scheduler/policy/workload_mix.h"

namespace muster::scheduler {

// What the filters said of the nodes, when a job found no place.
struct Refusal {
  int offline = 0;
  int draining = 0;
  int set_aside = 0;
  int other_queues = 0;  // Not among those of the job's queue.
  int lack_labels = 0;
  int not_named = 0;
  int lack_runtime = 0;
  int lack_account = 0;
  int lack_gpu_kind = 0;
  int lack_gpus = 0;
  int lack_cpus = 0;
  int lack_memory = 0;
  int lack_disk = 0;
  int reserved = 0;  // Kept for another job or queue.
  int suitable = 0;  // But too few.
};

// How much of what is free on a node a job may take, if it may use the node at
// all.
using View = absl::FunctionRef<std::optional<Resources>(const Node&)>;

// Where the last of its attempts that has ended failed for nothing, if it did.
std::string_view BadNodeOf(const Job& job);

// Which nodes a job would rather have, of those where it fits.
struct Preferences {
  static Preferences Of(const Job& job);

  std::string_view bad_node;
  // The digest of its largest input.
  std::string_view input;
  // Where room was kept for it while it was resized.
  std::vector<std::string_view> kept_nodes;
};

// A placement for each node rank, or none. One node is chosen so that it
// strands the least. Several are each the fullest that is enough, under one
// switch or else in one rack if they can be. Nodes that hold the job's input
// come first, and suspect nodes and its bad one are taken only if need be.
std::vector<TaskPlacement> Place(const ClusterState& state,
                                 const NodeGroup& group, const Demand& demand,
                                 View view, const WorkloadMix& mix,
                                 const Preferences& preferences = {});

struct Candidate {
  const Node* node = nullptr;
  Resources resources;
};

// The same on these nodes, with what each has as all that is free there.
std::vector<TaskPlacement> PlaceOn(const Demand& demand,
                                   std::vector<Candidate> candidates);

std::vector<TaskAllocation> AllocationsFor(
    const Demand& demand, const std::vector<TaskPlacement>& placements);

// Runs the filters of Place over every node.
Refusal CountRefusals(const ClusterState& state, const NodeGroup& group,
                      const Demand& demand, View view);

enum class NodeSet : uint8_t {
  kKnown,               // With every pool at its maximum.
  kOpen,                // Those that take work, or that a pool can start.
  kOpenBesideFirmJobs,  // The same, less what jobs hold that cannot be
                        // preempted.
};

// Whether these nodes could hold the job if nothing else ran on them: this
// tells "not now" from "never".
bool FitsWhenEmpty(const NodeGroup& group, const Demand& demand, NodeSet nodes);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PLACEMENT_H_
