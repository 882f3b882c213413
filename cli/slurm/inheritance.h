// The umask and the resource limits, which Slurm passes from the caller of
// sbatch to its script, and from that of srun to its tasks.
#ifndef MUSTER_CLI_SLURM_INHERITANCE_H_
#define MUSTER_CLI_SLURM_INHERITANCE_H_

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::slurm {

// This process's, as far as --propagate wants them.
absl::StatusOr<steps::v1::Inheritance> OwnInheritance(const Flags& flags);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_INHERITANCE_H_
