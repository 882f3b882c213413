// Opens a cluster's database, wherever it is, and moves it.

#ifndef MUSTER_SCHEDULER_SERVER_STORAGE_H_
#define MUSTER_SCHEDULER_SERVER_STORAGE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/server/settings.h"
#include "scheduler/store/database.h"
#include "scheduler/store/lease.h"

namespace muster::scheduler {

struct Storage {
  std::unique_ptr<Database> database;
  Lease* lease = nullptr;  // The database's. Null on SQLite.
};

// It refuses a database and a directory that do not belong together. On
// PostgreSQL it returns only with the lease, and until then is a standby. If
// the lease is lost, the process starts over.
absl::StatusOr<Storage> OpenStorage(const StateLayout& layout,
                                    const Settings& settings);

// Does what --move-to says, and returns what to tell the admin.
absl::StatusOr<std::string> MoveDatabase(const StateLayout& layout,
                                         const Settings& settings);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_STORAGE_H_
