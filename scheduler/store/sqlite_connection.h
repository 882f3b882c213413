#ifndef MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_

#include <cstdint>
#include <memory>

#include "scheduler/store/database.h"

namespace muster::scheduler {

enum class SqliteAccess : uint8_t { kRead, kWrite };

absl::StatusOr<std::unique_ptr<SqlConnection>> ConnectToSqlite(
    const Path& path, SqliteAccess access = SqliteAccess::kWrite);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_CONNECTION_H_
