#ifndef MUSTER_SCHEDULER_API_HOLDINGS_H_
#define MUSTER_SCHEDULER_API_HOLDINGS_H_

#include "absl/status/statusor.h"
#include "muster/v1/cluster_service.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/engine/engine.h"
#include "scheduler/logs/log_store.h"

namespace muster::scheduler {

absl::StatusOr<v1::ListHoldingsResponse> ListHoldings(
    LogStore& logs, Engine& engine, const v1::ListHoldingsRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_HOLDINGS_H_
