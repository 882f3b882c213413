// One task on one node: whether it fits, and what it gets.

#ifndef MUSTER_SCHEDULER_POLICY_FIT_H_
#define MUSTER_SCHEDULER_POLICY_FIT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// What a task takes on a node.
struct TaskPlacement {
  const Node* node = nullptr;
  Resources part;
};

enum class Lack : uint8_t {
  kNothing,
  kLabels,
  kName,
  kRuntime,
  kAccount,
  kGpuKind,
  kGpus,
  kCpus,
  kMemory,
  kDisk
};

// Whether the number of nodes is ours to choose.
inline bool HasFlexibleNodeCount(const Demand& demand) {
  return demand.ddp && demand.nodes == 0 && demand.gpus > 1;
}

// What keeps a task with this many GPUs out of `resources` on the node.
Lack Filter(const Demand& demand, int gpus, const Node& node,
            const Resources& resources);
inline bool Fits(const Demand& demand, int gpus, const Node& node,
                 const Resources& resources) {
  return Filter(demand, gpus, node, resources) == Lack::kNothing;
}
// The most GPUs that a task could have there.
int MostGpus(const Demand& demand, const Node& node,
             const Resources& resources);

// The ways to divide the job's GPUs among its nodes, the most even first. Each
// descends. A job with a flexible node count gets as few nodes as `most_gpus`,
// one for each node that it may use, allows; other jobs need no such list.
std::vector<std::vector<int>> Splits(const Demand& demand,
                                     std::vector<int> most_gpus);

// The least that a task which fits can start with. A share of a GPU goes to the
// fullest one.
Resources LeastPart(const Demand& demand, int gpus, const Node& node,
                    const Resources& resources);
// The same, once for each choice of GPU that leaves the node otherwise.
std::vector<Resources> PossibleParts(const Demand& demand, int gpus,
                                     const Node& node,
                                     const Resources& resources);
// The same, but it takes GPUs outside `spared` first.
Resources LeastPartSparing(const Demand& demand, int gpus, const Node& node,
                           const Resources& resources, const Resources& spared);

// For a task that starts: swaps its GPUs for NVLink neighbours, and raises its
// CPUs and memory to the default share. It may take `resources` of `free`.
void FinalizePlacement(const Demand& demand, const Resources& resources,
                       const Resources& free, TaskPlacement& placement);
TaskAllocation AllocationFor(const Demand& demand,
                             const TaskPlacement& placement);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_FIT_H_
