#ifndef MUSTER_SCHEDULER_STORE_SQLITE_SCHEMA_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_SCHEMA_H_

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/store/sqlite_connection.h"

namespace muster::scheduler {

// Opens the database for writing, and makes or migrates it if need be. One that
// is damaged, of a newer format or not Muster's is refused and left as it is.
absl::StatusOr<SqliteConnection> OpenAndMigrate(const Path& path);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_SCHEMA_H_
