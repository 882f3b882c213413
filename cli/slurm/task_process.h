#ifndef MUSTER_CLI_SLURM_TASK_PROCESS_H_
#define MUSTER_CLI_SLURM_TASK_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/slurm/variables.h"
#include "common/base/unique_fd.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::slurm {

// One task of a step, on this node, with pipes for its streams.
struct TaskProcess {
  // The error's message is for the task's standard error, and its code is
  // NOT_FOUND for a program that does not exist.
  static absl::StatusOr<TaskProcess> Start(const steps::v1::Task& task);

  pid_t pid = 0;  // It leads its process group.
  UniqueFd input;
  UniqueFd output;  // These two never block.
  UniqueFd error;
};

// With this node's own, and the task's GPUs.
Variables VariablesOnThisNode(const steps::v1::Task& task);

// As a shell gives it.
int ExitStatusOf(int wait_status);

// Starts a program with this process's streams, terminal and process group.
// Returns -1 and sets errno if it could not.
pid_t SpawnBeside(std::vector<std::string> argv, const Variables& variables);

}  // namespace muster::slurm

#endif  // MUSTER_CLI_SLURM_TASK_PROCESS_H_
