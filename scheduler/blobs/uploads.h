#ifndef MUSTER_SCHEDULER_BLOBS_UPLOADS_H_
#define MUSTER_SCHEDULER_BLOBS_UPLOADS_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_reader.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

// Who has sent which blob, on a team's cluster. To know a digest is not to have
// its content, so a user may name only what they have sent, and it counts
// toward their storage. Safe for any number of threads.
class Uploads {
 public:
  Uploads(Catalog& catalog, const BlobReader& blobs, int64_t limit_bytes)
      : catalog_(catalog), blobs_(blobs), limit_bytes_(limit_bytes) {}

  absl::Status Add(std::vector<Upload> uploads);
  absl::StatusOr<bool> Has(const std::string& owner, const std::string& digest);
  // The manifest, and every blob that it names.
  absl::StatusOr<bool> HasFolder(const std::string& owner,
                                 const std::string& digest);

  // Code that was brought to a queue is for its users to run again.
  absl::Status ShareWithQueue(const std::string& queue,
                              const std::string& digest);
  absl::StatusOr<bool> IsSharedWithQueue(const std::string& queue,
                                         const std::string& digest);

  // Counts bytes that are arriving. RESOURCE_EXHAUSTED, and they are not
  // counted, if they would pass the owner's limit.
  absl::Status Reserve(const std::string& owner, int64_t more_bytes);
  // At the end of their stream, after Add.
  void Release(const std::string& owner, int64_t reserved_bytes);

  // Forgets the blobs that have been collected.
  absl::Status Prune();

 private:
  Catalog& catalog_;
  const BlobReader& blobs_;
  const int64_t limit_bytes_;

  absl::Mutex mutex_;
  std::map<std::string, int64_t> bytes_by_owner_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, int64_t> arriving_bytes_ ABSL_GUARDED_BY(mutex_);
  // Owners and digests: many jobs bring the same folder.
  absl::flat_hash_set<std::pair<std::string, std::string>> whole_folders_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_UPLOADS_H_
