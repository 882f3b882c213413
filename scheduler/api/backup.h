#ifndef MUSTER_SCHEDULER_API_BACKUP_H_
#define MUSTER_SCHEDULER_API_BACKUP_H_

#include "absl/status/status.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/stream.h"

namespace muster::scheduler {

// See ClusterService.ReadBackup.
absl::Status ReadBackup(const Backend& backend,
                        const Stream<v1::ReadBackupResponse>& stream);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_BACKUP_H_
