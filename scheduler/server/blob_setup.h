// Opens a cluster's blobs, wherever they are, and moves them.
#ifndef MUSTER_SCHEDULER_SERVER_BLOB_SETUP_H_
#define MUSTER_SCHEDULER_SERVER_BLOB_SETUP_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/s3/s3.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/database.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// With `bucket`, any that are in the state directory are first moved there. A
// move that is cut short loses nothing, and goes on at the next start.
absl::StatusOr<std::unique_ptr<PackStore>> OpenBlobs(
    const StateLayout& layout, const std::optional<S3Url>& bucket,
    Database& database, const Store& store, Catalog& catalog);

// Whether some of the cluster's logs may be blobs.
absl::StatusOr<bool> HasHadBucket(Catalog& catalog);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_BLOB_SETUP_H_
