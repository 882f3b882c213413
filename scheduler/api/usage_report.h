#ifndef MUSTER_SCHEDULER_API_USAGE_REPORT_H_
#define MUSTER_SCHEDULER_API_USAGE_REPORT_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// It reads every job and machine that had not ended at the start.
absl::StatusOr<v1::ReportUsageResponse> ReportUsage(
    Store& store, Catalog& catalog, const v1::ReportUsageRequest& request,
    absl::Time now);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_USAGE_REPORT_H_
