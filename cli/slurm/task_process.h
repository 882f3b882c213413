#ifndef MUSTER_CLI_SLURM_TASK_PROCESS_H_
#define MUSTER_CLI_SLURM_TASK_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/exec_protocol.h"
#include "cli/slurm/variables.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::slurm {

// What this node's supervisor is to start for one task of a step. The error's
// message is for the task's standard error, and its code is NOT_FOUND for a
// program that does not exist.
absl::StatusOr<agent::ExecRequest> PlanProcess(const steps::v1::Task& task);

// With this node's own, and the task's GPUs.
Variables VariablesOnThisNode(const steps::v1::Task& task);

// As a shell gives it.
int ExitStatusOf(int wait_status);

// Starts a program with this process's streams, terminal and process group.
// Returns -1 and sets errno if it could not.
pid_t SpawnBeside(std::vector<std::string> argv, const Variables& variables);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_TASK_PROCESS_H_
