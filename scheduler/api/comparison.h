// The calls of muster.v1.ExperimentService that sum up what jobs have reported.
#ifndef MUSTER_SCHEDULER_API_COMPARISON_H_
#define MUSTER_SCHEDULER_API_COMPARISON_H_

#include "absl/status/status.h"
#include "muster/v1/experiment_service.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

absl::Status CompareJobs(Store& store, LogStore& logs, const Caller& caller,
                         const v1::CompareJobsRequest& request,
                         const Stream<v1::CompareJobsResponse>& stream);

absl::Status ListRuns(Store& store, LogStore& logs,
                      const v1::ListRunsRequest& request,
                      const Stream<v1::ListRunsResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_COMPARISON_H_
