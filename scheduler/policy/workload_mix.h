#ifndef MUSTER_SCHEDULER_POLICY_WORKLOAD_MIX_H_
#define MUSTER_SCHEDULER_POLICY_WORKLOAD_MIX_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/core/resources.h"

namespace muster::scheduler {

// The shapes of recent jobs, by which it judges what is left of a node. It
// builds on the measure of Weng et al., "Beware of Fragmentation" (ATC 2023),
// and also counts the GPUs that the node's CPUs or memory could not feed.
class WorkloadMix {
 public:
  void Observe(const Demand& demand);

  // How much of the GPUs in `resources` the next jobs could not use. Only the
  // difference between two rooms means anything.
  int64_t Stranded(const Resources& resources) const;

 private:
  // Of one task.
  struct Shape {
    auto operator<=>(const Shape&) const = default;
    int gpus = 0;
    int gpu_share = kWholeGpu;
    int64_t millicpus = 0;
    int64_t memory_bytes = 0;
  };

  static int64_t StrandedFor(const Shape& shape, const Resources& resources);
  void Refresh();

  std::map<Shape, int64_t> counts_;
  int64_t observed_ = 0;
  int64_t next_refresh_ = 1;
  // As of the last refresh.
  std::vector<std::pair<Shape, int64_t>> commonest_;
  mutable absl::flat_hash_map<Resources, int64_t> stranded_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_WORKLOAD_MIX_H_
