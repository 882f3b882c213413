#ifndef MUSTER_SCHEDULER_API_MONITORING_H_
#define MUSTER_SCHEDULER_API_MONITORING_H_

#include "absl/status/statusor.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// docs/operations.md lists the metrics.
absl::StatusOr<v1::ReadMonitoringResponse> ReadMonitoring(
    const Backend& backend);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MONITORING_H_
