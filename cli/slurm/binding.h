// Which node a step's task is on, and which of its GPUs it sees.

#ifndef MUSTER_CLI_SLURM_BINDING_H_
#define MUSTER_CLI_SLURM_BINDING_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// From --distribution: whether ranks go round the nodes, or fill each in turn.
absl::StatusOr<bool> IsCyclic(const Flags& flags);

// For each node, the ranks of its `counts` tasks.
std::vector<std::vector<int>> RanksByNode(const std::vector<int>& counts,
                                          bool cyclic);

// From --gpu-bind, --gpus-per-task and --ntasks-per-gpu.
struct GpuBinding {
  // Both count within the step's part of a node.
  bool Shows(int gpu, int gpus, int task) const;

  // With neither, each task sees all.
  int gpus_per_task = 0;
  int tasks_per_gpu = 0;
};
absl::StatusOr<GpuBinding> GpuBindingOf(const Flags& flags);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_BINDING_H_
