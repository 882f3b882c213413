#ifndef MUSTER_SCHEDULER_STORE_SQL_STORE_H_
#define MUSTER_SCHEDULER_STORE_SQL_STORE_H_

#include <memory>

#include "scheduler/store/database.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// `database` must outlive it.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(Database& database);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQL_STORE_H_
