// The folders that belong to jobs: those they bring, and those they leave.

#ifndef MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
#define MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_store.h"
#include "common/files/entries.h"

namespace muster::scheduler {

struct FolderSize {
  int64_t files = 0;
  int64_t bytes = 0;
};

// A blob that nothing names yet is safe from collection while it is recent. To
// claim it makes it so. Safe for any number of threads.
class JobFiles {
 public:
  // Hold one while claiming a folder, and until any row that names it is
  // committed.
  class CollectionGuard {
   public:
    explicit CollectionGuard(JobFiles& files)
        : lock_(files.collection_guard_mutex_) {}

   private:
    absl::ReaderMutexLock lock_;
  };

  explicit JobFiles(BlobStore blobs) : blobs_(std::move(blobs)) {}

  const BlobStore& blobs() const { return blobs_; }

  // Returns whether the blob is here.
  bool Claim(std::string_view digest);
  // Claims a manifest and its blobs. NOT_FOUND unless all are here, and
  // INVALID_ARGUMENT if it is not safe to write out.
  absl::StatusOr<FolderSize> ClaimFolder(const std::string& digest);
  // Stores and claims a folder whose blobs are in `from`, and returns its
  // digest.
  absl::StatusOr<std::string> AddFolder(const Entries& entries,
                                        const BlobStore& from);

  // Passes on the status of a read. After DATA_LOSS, folders are checked anew.
  absl::Status AfterRead(absl::Status status);

  // Runs `begin` while no CollectionGuard exists. So each folder is named
  // before it, or claimed after it.
  absl::Status BeginCollection(absl::FunctionRef<absl::Status()> begin);
  // Returns whether the blob was last claimed before the cutoff.
  bool RemoveIfOlder(std::string_view digest, absl::Time cutoff, bool dry_run);

 private:
  struct Claimed {
    FolderSize size;
    absl::Time time;
  };

  void ForgetClaims();

  const BlobStore blobs_;
  absl::Mutex collection_guard_mutex_;
  absl::Mutex
      removal_mutex_;  // Keeps a claim from falling between look and removal.
  absl::Mutex mutex_;
  // Many jobs bring the same folder.
  absl::flat_hash_map<std::string, Claimed> claimed_folders_
      ABSL_GUARDED_BY(mutex_);
};

// The manifest of these entries, as a whole blob.
v1::BlobChunk ChunkOfManifest(const Entries& entries);

// RESOURCE_EXHAUSTED when the disk is nearly full. Blobs and logs stop here, so
// that the database, which shares the disk, can still commit.
absl::Status CheckDiskReserve(const Path& directory, int64_t wanted_bytes = 0);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_JOB_FILES_H_
