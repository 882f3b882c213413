#ifndef MUSTER_CLI_SLURM_STEP_H_
#define MUSTER_CLI_SLURM_STEP_H_

#include "absl/status/statusor.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// Runs a step in the job that this process is in, and returns the highest exit
// status of its tasks. Call it before any other thread has started.
absl::StatusOr<int> RunStep(const Flags& flags);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_STEP_H_
