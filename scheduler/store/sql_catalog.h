#ifndef MUSTER_SCHEDULER_STORE_SQL_CATALOG_H_
#define MUSTER_SCHEDULER_STORE_SQL_CATALOG_H_

#include <memory>

#include "scheduler/store/catalog.h"
#include "scheduler/store/database.h"

namespace muster::scheduler {

// `database` must outlive it.
absl::StatusOr<std::unique_ptr<Catalog>> OpenCatalog(Database& database);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_SQL_CATALOG_H_
