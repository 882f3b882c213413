#ifndef MUSTER_SCHEDULER_POLICY_NVLINK_H_
#define MUSTER_SCHEDULER_POLICY_NVLINK_H_

#include <span>
#include <vector>

#include "scheduler/core/node.h"

namespace muster::scheduler {

// Picks `count` of the `free` GPUs, which are places in `gpus`: with as many
// NVLinks among them as it finds, and then with the fewest to those left free,
// so that pairs stay whole. Without links these are the first.
std::vector<int> ChooseNeighbours(std::span<const Gpu> gpus,
                                  std::vector<int> free, int count);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_NVLINK_H_
