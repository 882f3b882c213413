// What an agent asks on behalf of a live task of `job`. The agents' service
// documents the calls.
#ifndef MUSTER_SCHEDULER_AGENTS_TASK_CALLS_H_
#define MUSTER_SCHEDULER_AGENTS_TASK_CALLS_H_

#include "absl/status/statusor.h"
#include "scheduler/agents/messages.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

absl::StatusOr<wire::ReadSecretsResponse> ReadSecrets(
    const JobStorage& storage, const Job& job,
    const wire::ReadSecretsRequest& request);

absl::StatusOr<wire::PinEnvironmentResponse> PinEnvironment(
    const JobStorage& storage, const Job& job,
    const wire::PinEnvironmentRequest& request);

absl::StatusOr<wire::RegisterModelResponse> RegisterModel(
    const JobStorage& storage, const Job& job,
    const wire::RegisterModelRequest& request);

absl::StatusOr<wire::FindModelResponse> FindModel(
    const JobStorage& storage, const Job& job,
    const wire::FindModelRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_TASK_CALLS_H_
