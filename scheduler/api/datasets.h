#ifndef MUSTER_SCHEDULER_API_DATASETS_H_
#define MUSTER_SCHEDULER_API_DATASETS_H_

#include <string>

#include "absl/status/statusor.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// Version 0 is the latest. NOT_FOUND, in words for the user, if there is none.
absl::StatusOr<Dataset> RequireDataset(Catalog& catalog,
                                       const std::string& name, int version,
                                       bool or_removed = false);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_DATASETS_H_
