#ifndef MUSTER_CLI_SLURM_MPI_PROGRAMS_H_
#define MUSTER_CLI_SLURM_MPI_PROGRAMS_H_

#include "absl/status/status.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// srun serves no PMI, so each task of an MPI program would take itself for the
// only one. The refusal has the mpirun line to write instead.
absl::Status CheckNeedsNoMpi(const Flags& flags, int tasks);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_MPI_PROGRAMS_H_
