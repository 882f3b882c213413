#ifndef MUSTER_SCHEDULER_BLOBS_BUCKET_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_BUCKET_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/s3/s3.h"
#include "scheduler/blobs/object_store.h"

namespace muster::scheduler {

// The objects below `url`, with this process's own access. No object is above 4
// MiB, so none needs an upload in parts. All its failures but a missing object
// are UNAVAILABLE, since an admin can mend them while the files wait.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenBucketStore(const S3Url& url);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_BUCKET_STORE_H_
