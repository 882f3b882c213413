#ifndef MUSTER_SCHEDULER_STORE_SQLITE_CATALOG_H_
#define MUSTER_SCHEDULER_STORE_SQLITE_CATALOG_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// For a database that OpenSqliteStore has opened.
absl::StatusOr<std::unique_ptr<Catalog>> OpenSqliteCatalog(const Path& path);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQLITE_CATALOG_H_
