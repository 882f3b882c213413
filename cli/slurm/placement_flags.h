// Slurm's options for where and when a job runs.

#ifndef MUSTER_CLI_SLURM_PLACEMENT_FLAGS_H_
#define MUSTER_CLI_SLURM_PLACEMENT_FLAGS_H_

#include <vector>

#include "absl/status/status.h"
#include "cli/client/client.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// What the options' names are looked up in. All is empty without a cluster.
struct ClusterContext {
  const cli::Client* client = nullptr;
  std::vector<v1::Node> nodes;
  std::vector<v1::Queue> queues;
};

// The queue, the choice of nodes, the priority, the start time and the
// dependencies. The spec must have its name and its GPUs.
absl::Status ApplyPlacementFlags(const Flags& flags,
                                 const ClusterContext& around,
                                 v1::JobSpec& spec);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_PLACEMENT_FLAGS_H_
