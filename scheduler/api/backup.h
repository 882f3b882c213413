#ifndef MUSTER_SCHEDULER_API_BACKUP_H_
#define MUSTER_SCHEDULER_API_BACKUP_H_

#include "absl/status/status.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/api/stream.h"
#include "scheduler/retention/collector.h"

namespace muster::scheduler {

// See ClusterService.ReadBackup.
absl::Status ReadBackup(const JobStorage& storage, Collector& collector,
                        const StateLayout& layout,
                        const Stream<v1::ReadBackupResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_BACKUP_H_
