// What a job's stacks, last lines and readings add to its explanation.

#ifndef MUSTER_SCHEDULER_API_EXPLAIN_TROUBLE_H_
#define MUSTER_SCHEDULER_API_EXPLAIN_TROUBLE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/api/outcome.h"
#include "scheduler/core/job.h"
#include "scheduler/diagnosis/stack_groups.h"
#include "scheduler/logs/log_store.h"

namespace muster::scheduler {

// For a job that runs. `fresh` has no captures unless it was just looked at.
absl::Status ExplainRunningJob(const LogStore& logs, const Job& job,
                               JobStacks fresh,
                               v1::ExplainJobResponse& response);

// For an attempt that `task` has made fail. `outcome` is the attempt's. Returns
// the rank to look at, if that is not the one that failed.
absl::StatusOr<std::optional<int>> DiagnoseFailure(const LogStore& logs,
                                                   const Job& job,
                                                   const Attempt& attempt,
                                                   const Task& task,
                                                   Outcome& outcome);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_EXPLAIN_TROUBLE_H_
