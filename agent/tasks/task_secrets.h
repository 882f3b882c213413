#ifndef MUSTER_AGENT_TASKS_TASK_SECRETS_H_
#define MUSTER_AGENT_TASKS_TASK_SECRETS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/secrets.h"

namespace muster::agent {

// Adds the secrets that came with the job to its assignment, and puts their
// attachment in the task's directory.
absl::Status FetchOwnSecrets(TransferClient& transfer_client,
                             wire::Assignment& assignment,
                             const TaskDirectory& directory);

// All that other users must not read.
SecretFinder SecretsOf(const wire::Assignment& assignment);

absl::StatusOr<SecretFinder> SecretsOfStarted(const TaskDirectory& directory);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_TASK_SECRETS_H_
