// Between the core's pools and the public API's.

#ifndef MUSTER_SCHEDULER_API_POOL_MESSAGES_H_
#define MUSTER_SCHEDULER_API_POOL_MESSAGES_H_

#include "absl/status/statusor.h"
#include "muster/v1/pool_service.pb.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {

// Fills in the defaults. INVALID_ARGUMENT for a setting that is out of range.
absl::StatusOr<PoolSettings> FromApi(const v1::Pool& pool);
void Fill(const PoolSettings& pool, v1::Pool& out);
v1::Pool ToApi(const Pool& pool);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_POOL_MESSAGES_H_
