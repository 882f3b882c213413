// The folders that belong to jobs: those they bring, and those they leave.
#ifndef MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
#define MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/files/entries.h"
#include "scheduler/blobs/holds.h"
#include "scheduler/blobs/pack_store.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

struct FolderSize {
  int64_t files = 0;
  int64_t bytes = 0;
  // If its files lie in a bucket: who listed them.
  std::optional<std::string> bucket_owner;
};

// A blob is safe from a collection if a row names it, or it is held, when that
// begins, or if it is claimed afterwards. Safe for any number of threads.
class JobFiles {
 public:
  // Hold one while claiming a folder, and until any row that names it is
  // committed. A thread must not take two.
  class CollectionGuard {
   public:
    explicit CollectionGuard(JobFiles& files)
        : lock_(files.collection_guard_mutex_) {}

   private:
    absl::ReaderMutexLock lock_;
  };

  explicit JobFiles(PackStore& blobs) : blobs_(blobs) {}

  PackStore& blobs() const { return blobs_; }
  Holds& holds() { return holds_; }

  // Claims a manifest and its blobs. NOT_FOUND unless all are here, and
  // INVALID_ARGUMENT if it is not safe to write out.
  absl::StatusOr<FolderSize> ClaimFolder(const std::string& digest);
  // The same for one that a row is about to name, which ends the hold on it.
  absl::StatusOr<FolderSize> TakeFolder(const std::string& holder,
                                        const std::string& digest);
  void ReleaseFolder(const std::string& holder, const std::string& digest,
                     const v1::Manifest& manifest);

  // Stores a manifest, claims it with its blobs for `job`, and returns its
  // digest.
  absl::StatusOr<std::string> AddFolder(const v1::Manifest& manifest,
                                        JobId job = {});

  // Passes on the status of a read. After DATA_LOSS, folders are checked anew.
  absl::Status AfterRead(absl::Status status);

  // Runs `begin` while no CollectionGuard exists. So each folder is named
  // before it, or claimed after it.
  absl::Status BeginCollection(absl::FunctionRef<absl::Status()> begin);

 private:
  struct Claimed {
    FolderSize size;
    absl::Time time;
  };

  void ForgetClaims();

  PackStore& blobs_;
  Holds holds_;
  absl::Mutex collection_guard_mutex_;
  absl::Mutex mutex_;
  // Many jobs bring the same folder.
  absl::flat_hash_map<std::string, Claimed> claimed_folders_
      ABSL_GUARDED_BY(mutex_);
};

// Says that the blob of this entry has not been uploaded.
absl::Status MissingBlobError(const v1::FileEntry& entry);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
