// The calls with which agents store what their tasks have written.

#ifndef MUSTER_SCHEDULER_AGENTS_SAVE_CALLS_H_
#define MUSTER_SCHEDULER_AGENTS_SAVE_CALLS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "muster/agent/v1/agent.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// `job` is as it is stored, and has the request's task.
absl::Status OfferPart(const JobStorage& storage, Engine& engine,
                       const Job& job,
                       const agent::v1::OfferPartRequest& request);

// Returns the digest of the task's outputs, which is empty if it has none.
absl::StatusOr<std::string> StoreOutputs(
    const JobStorage& storage, const Job& job,
    const agent::v1::StoreOutputsRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_SAVE_CALLS_H_
