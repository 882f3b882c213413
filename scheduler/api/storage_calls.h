// See ClusterService for these calls.
#ifndef MUSTER_SCHEDULER_API_STORAGE_CALLS_H_
#define MUSTER_SCHEDULER_API_STORAGE_CALLS_H_

#include "absl/status/statusor.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/auth/caller.h"
#include "scheduler/retention/collector.h"

namespace muster::scheduler {

absl::StatusOr<v1::RemoveJobsResponse> RemoveJobs(
    const JobStorage& storage, Collector& collector, const Caller& caller,
    const v1::RemoveJobsRequest& request);

// It leaves the free space to the caller.
absl::StatusOr<v1::ReportStorageResponse> ReportStorage(
    const JobStorage& storage, const Caller& caller);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_STORAGE_CALLS_H_
