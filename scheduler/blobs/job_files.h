// The folders that belong to jobs: those they bring, and those they leave.

#ifndef MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
#define MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_store.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Safe for any number of threads.
class JobFiles {
 public:
  explicit JobFiles(BlobStore blobs) : blobs_(std::move(blobs)) {}

  const BlobStore& blobs() const { return blobs_; }

  // INVALID_ARGUMENT unless the job's code and inputs are safe manifests whose
  // blobs are all here, so that an accepted job can always be staged.
  absl::Status CheckComplete(const JobSpec& spec);

  // What the attempt's tasks left, as one folder, sorted by path. Where nodes
  // disagree about a path, a later node's version goes under its name.
  absl::StatusOr<std::vector<v1::FileEntry>> Outputs(
      const Attempt& attempt) const;

 private:
  absl::Status CheckManifest(const std::string& digest);

  const BlobStore blobs_;
  absl::Mutex mutex_;
  // Many jobs bring the same folder.
  absl::flat_hash_set<std::string> complete_manifests_ ABSL_GUARDED_BY(mutex_);
};

// RESOURCE_EXHAUSTED when the disk is nearly full. Blobs and logs stop here, so
// that the database, which shares the disk, can still commit.
absl::Status CheckDiskReserve(const Path& directory, int64_t wanted_bytes = 0);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
