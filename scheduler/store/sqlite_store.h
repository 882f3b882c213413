#ifndef MUSTER_SCHEDULER_STORE_SQLITE_STORE_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_STORE_H_

#include <memory>

#include "common/base/file.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Opens the database as OpenAndMigrate does.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const Path& path);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_STORE_H_
