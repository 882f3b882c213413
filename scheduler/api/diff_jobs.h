#ifndef MUSTER_SCHEDULER_API_DIFF_JOBS_H_
#define MUSTER_SCHEDULER_API_DIFF_JOBS_H_

#include "absl/status/statusor.h"
#include "muster/v1/experiment_service.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {

absl::StatusOr<v1::DiffJobsResponse> DiffJobs(
    const JobStorage& storage, const Caller& caller,
    const v1::DiffJobsRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_DIFF_JOBS_H_
