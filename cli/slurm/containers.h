// The --container options, as NVIDIA's Pyxis plugin adds them to Slurm.

#ifndef MUSTER_CLI_SLURM_CONTAINERS_H_
#define MUSTER_CLI_SLURM_CONTAINERS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

struct Container {
  std::string image;  // As --image takes it. Empty if there is none.
  std::vector<std::string> mounts;
  std::string directory;
};

absl::StatusOr<Container> ContainerOf(const Flags& flags);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_CONTAINERS_H_
