#ifndef MUSTER_SCHEDULER_API_STACK_CALLS_H_
#define MUSTER_SCHEDULER_API_STACK_CALLS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/diagnosis/stack_groups.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// Has the tasks of the job's live attempt take their stacks, and waits some
// seconds for them. One that does not answer is left out.
absl::StatusOr<JobStacks> TakeStacks(const LogStore& logs, Engine& engine,
                                     ConnectedAgents& agents, const Job& job,
                                     bool watch);

// Those of each task's last stall or limit, if that was at `since` or later.
JobStacks KeptStacks(const LogStore& logs, const Job& job,
                     const Attempt& attempt,
                     absl::Time since = absl::InfinitePast());

absl::StatusOr<v1::GetStacksResponse> GetStacks(
    const JobStorage& storage, Engine& engine, ConnectedAgents& agents,
    const v1::GetStacksRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_STACK_CALLS_H_
