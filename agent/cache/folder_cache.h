#ifndef MUSTER_AGENT_CACHE_FOLDER_CACHE_H_
#define MUSTER_AGENT_CACHE_FOLDER_CACHE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/files/blob_store.h"
#include "muster/v1/file.pb.h"

namespace muster::agent {

// The code and the inputs that a node has fetched, within a budget of disk.
// Their blobs are in ROOT/blobs. ROOT/folders/<digest> says by its time when a
// manifest was last used, and holds its shared trees. Safe for any number of
// threads.
class FolderCache {
 public:
  // While one exists, nothing of that folder is dropped. Taking one never
  // waits.
  class Lease {
   public:
    Lease(FolderCache& cache, std::string digest);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

   private:
    FolderCache& cache_;
    const std::string digest_;
  };

  // How one task gets what the cache lacks.
  struct BlobSource {
    std::function<absl::Status(const std::vector<std::string>& digests)> fetch;
    std::function<bool()> interrupted;
    // Gets the paths whose copies were damaged, and are fetched again.
    std::function<void(const std::vector<std::string>& paths)> on_damage;
  };

  struct Budget {
    std::optional<int64_t> bytes;
    // Without that, half of the disk's room is divided among this many caches.
    int sharers = 1;
  };

  static absl::StatusOr<std::unique_ptr<FolderCache>> Open(const Path& root,
                                                           Budget budget);

  const Path& root() const { return root_; }
  const BlobStore& blobs() const { return blobs_; }

  // Measures the cache, and from then on keeps it to its budget. Call it once
  // the tasks that were left running have their leases.
  void BeginTrimming();

  // These need a lease. The first makes sure that all blobs are here, and
  // leaves checking them to their reader.
  absl::StatusOr<muster::v1::Manifest> Fetch(const std::string& digest,
                                             const BlobSource& blob_source);
  // Returns a read-only folder, which was intact just now.
  absl::StatusOr<Path> Share(const std::string& digest,
                             const BlobSource& blob_source);

  // The digests of the folders that were shared last, sorted.
  std::vector<std::string> SharedFolders() const;

 private:
  FolderCache(Path root, BlobStore blobs, Budget budget)
      : root_(std::move(root)), blobs_(std::move(blobs)), budget_(budget) {}

  Path FolderOf(const std::string& digest) const {
    return root_ / "folders" / digest;
  }
  absl::Status MarkUsed(const std::string& digest);
  absl::StatusOr<muster::v1::Manifest> FetchManifest(
      const std::string& digest, const BlobSource& blob_source);
  absl::Status FetchBlobs(const std::string& digest,
                          const muster::v1::Manifest& manifest,
                          const BlobSource& blob_source);
  // Returns the blobs that are missing, once there is room for them.
  std::vector<std::string> Reserve(const muster::v1::Manifest& manifest);
  // Empty if there is none.
  Path FindIntactTree(const std::string& digest)
      ABSL_SHARED_LOCKS_REQUIRED(trees_mutex_);
  // Empty if blobs must be fetched again first.
  absl::StatusOr<Path> MakeTree(const std::string& digest,
                                const muster::v1::Manifest& manifest,
                                const BlobSource& blob_source);
  void Trim();
  void NoteShared(const std::string& digest);
  void Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(room_mutex_);

  const Path root_;
  const BlobStore blobs_;

  // Each of these may be taken while those above it are held.
  absl::Mutex room_mutex_;
  Budget budget_ ABSL_GUARDED_BY(room_mutex_);
  int64_t used_bytes_ ABSL_GUARDED_BY(room_mutex_) = 0;  // Or soon to be.
  // Above the budget while running tasks need more. Negative until trimming
  // begins.
  int64_t evict_above_ ABSL_GUARDED_BY(room_mutex_) = -1;

  // Links spoil stamps for a moment, so no tree is checked while one is made.
  absl::Mutex trees_mutex_;

  mutable absl::Mutex mutex_;
  std::multiset<std::string> leases_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> fetching_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> shared_ ABSL_GUARDED_BY(mutex_);  // Newest last.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_FOLDER_CACHE_H_
