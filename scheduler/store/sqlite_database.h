#ifndef MUSTER_SCHEDULER_STORE_SQLITE_DATABASE_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_DATABASE_H_

#include <memory>

#include "scheduler/store/database.h"

namespace muster::scheduler {

// Makes or migrates it if need be. One that is damaged, of a newer format or
// not Muster's is refused and left as it is.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const Path& path);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_DATABASE_H_
