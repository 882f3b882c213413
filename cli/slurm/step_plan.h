#ifndef MUSTER_CLI_SLURM_STEP_PLAN_H_
#define MUSTER_CLI_SLURM_STEP_PLAN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/allocation.h"
#include "cli/slurm/flags.h"

namespace muster::slurm {

// What srun's options ask of the job, whose own are their defaults.
absl::StatusOr<steps::v1::OpenStepRequest> AskForStep(
    const Flags& flags, const Allocation& allocation);

struct PlannedTask {
  int node = 0;  // In the job.
  std::string host;
  std::map<char, std::string> pattern_values;
  steps::v1::Task task;
};

// In the order of SLURM_PROCID.
absl::StatusOr<std::vector<PlannedTask>> PlanTasks(
    const Flags& flags, const Allocation& allocation,
    const steps::v1::OpenStepRequest& asked,
    const steps::v1::OpenStepResponse& step);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_STEP_PLAN_H_
