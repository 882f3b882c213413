#ifndef MUSTER_SCHEDULER_API_MONITORING_H_
#define MUSTER_SCHEDULER_API_MONITORING_H_

#include "absl/status/statusor.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/counters.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/blobs/disk_room.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// docs/operations.md lists the metrics.
absl::StatusOr<v1::ReadMonitoringResponse> ReadMonitoring(
    Engine& engine, const PublicAddress& public_address,
    const Counters& counters, const StateLayout& layout, const DiskRoom& room);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_MONITORING_H_
