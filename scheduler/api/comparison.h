// The calls of muster.v1.ExperimentService that sum up what jobs have reported.
#ifndef MUSTER_SCHEDULER_API_COMPARISON_H_
#define MUSTER_SCHEDULER_API_COMPARISON_H_

#include "absl/status/status.h"
#include "muster/v1/experiment_service.pb.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"

namespace muster::scheduler {

absl::Status CompareJobs(const Backend& backend, const Caller& caller,
                         const v1::CompareJobsRequest& request,
                         const Stream<v1::CompareJobsResponse>& stream);

absl::Status ListRuns(const Backend& backend,
                      const v1::ListRunsRequest& request,
                      const Stream<v1::ListRunsResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_COMPARISON_H_
