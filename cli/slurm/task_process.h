#ifndef MUSTER_CLI_SLURM_TASK_PROCESS_H_
#define MUSTER_CLI_SLURM_TASK_PROCESS_H_

#include "absl/status/statusor.h"
#include "agent/exec/task_process.h"
#include "cli/slurm/variables.h"

namespace muster::slurm {

using agent::ExitStatusOf;
using agent::SpawnBeside;

// As agent::PlanProcess, for a task of a Slurm script's job.
absl::StatusOr<agent::ExecRequest> PlanSlurmTask(const steps::v1::Task& task);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_TASK_PROCESS_H_
