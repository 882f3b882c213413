// The tables, which are the same in SQLite and PostgreSQL.

#ifndef MUSTER_SCHEDULER_STORE_SCHEMA_H_
#define MUSTER_SCHEDULER_STORE_SCHEMA_H_

#include <cstdint>
#include <string_view>

#include "scheduler/store/database.h"

namespace muster::scheduler {

enum class Dialect : uint8_t { kSqlite, kPostgres };

int64_t CurrentFormat();
// FAILED_PRECONDITION for one that this Muster does not read.
absl::Status CheckFormat(std::string_view database, int64_t format);

// These two are for the caller's transaction.
// Takes the tables from `format`, which is 0 for none, to the current one.
absl::Status Migrate(SqlConnection& connection, Dialect dialect,
                     int64_t format);
// Replaces all rows of `to`.
absl::Status CopyTables(SqlConnection& from, SqlConnection& to);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SCHEMA_H_
