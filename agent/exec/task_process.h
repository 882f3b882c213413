#ifndef MUSTER_AGENT_EXEC_TASK_PROCESS_H_
#define MUSTER_AGENT_EXEC_TASK_PROCESS_H_

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/exec/node_variables.h"
#include "agent/supervisor/exec_protocol.h"
#include "muster/steps/v1/steps.pb.h"

namespace muster::agent {

// What this node's supervisor is to start for one task, with these variables.
// The error's message is for the task's standard error, and its code is
// NOT_FOUND for a program that does not exist.
absl::StatusOr<ExecRequest> PlanProcess(const steps::v1::Task& task,
                                        Variables variables);

// As a shell gives it.
int ExitStatusOf(int wait_status);

// Starts a program with this process's streams, terminal and process group.
// Returns -1 and sets errno if it could not.
pid_t SpawnBeside(std::vector<std::string> argv, const Variables& variables);

// Has a thread of its own react to each of these signals. Call it before any
// other thread starts, so that none of gRPC's takes them.
void OnSignals(std::initializer_list<int> numbers,
               std::function<void(int)> react);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_TASK_PROCESS_H_
