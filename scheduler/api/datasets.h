// Finding data sets, and adding to them.
#ifndef MUSTER_SCHEDULER_API_DATASETS_H_
#define MUSTER_SCHEDULER_API_DATASETS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "muster/v1/data_service.pb.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// Version 0 is the latest. NOT_FOUND, in words for the user, if there is none,
// and PERMISSION_DENIED if the caller cannot read it.
absl::StatusOr<Dataset> RequireDataset(Catalog& catalog, const Caller& caller,
                                       const std::string& name, int version,
                                       bool or_removed = false);

// Oldest first.
absl::StatusOr<std::vector<Dataset>> PresentVersions(Catalog& catalog,
                                                     const std::string& name);

absl::Status CheckOwnsDataset(const Caller& caller, const Dataset& dataset);

// Those who can read the job.
Readers ReadersOf(const Job& job);

// Hold it from reading a name's versions until they are changed.
absl::Mutex& DatasetsMutex();

struct AddedVersion {
  Dataset dataset;
  bool unchanged = false;
};

// `wanted` has its name and content, and the readers for a name that is new.
// With `sets_readers`, all versions get those.
absl::StatusOr<AddedVersion> AddVersion(Catalog& catalog, const Caller& caller,
                                        Dataset wanted, bool sets_readers);

// Returns the latest version.
absl::StatusOr<Dataset> ShareDataset(Catalog& catalog, const Caller& caller,
                                     const std::string& name,
                                     const Readers& readers);

void Fill(const Dataset& dataset, v1::Dataset& out);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_DATASETS_H_
