#include "cli/slurm/variables.h"
#include "cli/verbs/verbs.h"

namespace muster::cli {

absl::StatusOr<int> SlurmPathVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {""},
           .summary = "Prints the folder of Muster's stand-ins for sbatch, "
                      "srun, squeue, scancel, sinfo, sacct and scontrol.",
           .examples = {"export PATH=$(muster slurm-path):$PATH"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  return Finish(slurm::StandInFolder() + "\n");
}

}  // namespace muster::cli
