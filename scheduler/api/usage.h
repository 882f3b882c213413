#ifndef MUSTER_SCHEDULER_API_USAGE_H_
#define MUSTER_SCHEDULER_API_USAGE_H_

#include "absl/status/status.h"
#include "muster/v1/job.pb.h"
#include "scheduler/logs/log_store.h"

namespace muster::scheduler {

// Completes what the tasks of the job's last attempt used, from the readings
// that were taken while they ran.
absl::Status AddReadings(const LogStore& logs, v1::Job& job);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_USAGE_H_
