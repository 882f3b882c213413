#ifndef MUSTER_AGENT_CACHE_FOLDER_CACHE_H_
#define MUSTER_AGENT_CACHE_FOLDER_CACHE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/transfer/blob_fetcher.h"
#include "common/base/file.h"
#include "muster/v1/file.pb.h"

namespace muster::agent {

// The code, the inputs and the environments that a node has, within a budget of
// disk. The blobs are in ROOT/blobs. ROOT/folders/<digest> says by its time
// when a manifest was last used, and holds its shared trees. Safe for any
// number of threads.
class FolderCache {
 public:
  // While one exists, nothing is dropped of the folder with that digest, or of
  // the environment with that path. Taking one never waits.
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

  // On whose behalf the cache gets what it lacks.
  struct Need {
    int64_t job = 0;  // That names the folder, if any does.
    Interrupted interrupted = [] { return false; };
    // Gets the paths whose copies were damaged, and are fetched again.
    std::function<void(const std::vector<std::string>& paths)> on_damage =
        [](const std::vector<std::string>& /*paths*/) {};
  };

  struct Budget {
    std::optional<int64_t> bytes;
    // Without that, half of the disk's room is divided among this many caches.
    int sharers = 1;
  };

  static absl::StatusOr<BlobStore> OpenBlobs(const Path& root) {
    return BlobStore::Open(root / "blobs", Durability::kSurvivesPowerCut);
  }

  // `blobs` are those of the cache's root.
  FolderCache(BlobStore blobs, Path environments, Budget budget,
              BlobFetcher& fetcher);

  const Path& root() const { return root_; }
  const BlobStore& blobs() const { return blobs_; }

  // Measures the cache, and from then on keeps it to its budget. Call it once
  // the tasks that were left running have their leases.
  void BeginTrimming();

  // These need a lease. The first makes sure that all blobs are here, and
  // leaves checking them to their reader.
  absl::StatusOr<muster::v1::Manifest> Fetch(const std::string& digest,
                                             const Need& need);
  // Returns a read-only folder, which was intact just now.
  absl::StatusOr<Path> Share(const std::string& digest, const Need& need);

  // The same for a job that has yet to start, if nothing in use must go for it.
  absl::Status ShareIfRoom(const std::string& digest, const Need& need);
  // For a blob that its reader found damaged.
  absl::Status FetchAgain(const muster::v1::FileEntry& entry, const Need& need);

  // After taking an environment's lease: waits for an eviction that began
  // before it.
  void AwaitEviction();
  // Counts one that may be new.
  void CountEnvironment(const Path& folder);
  // For one that jobs write to.
  void RecountEnvironment(const Path& folder);
  const Path& environments() const { return environments_; }

  int CountLeases(const std::string& digest) const;
  // What further inputs could take, if all were dropped that is not in use. It
  // waits for nothing.
  int64_t DiskRoom() const;

  // The digests of the folders that were shared last, sorted.
  std::vector<std::string> SharedFolders() const;

 private:
  Path FolderOf(const std::string& digest) const {
    return root_ / "folders" / digest;
  }
  absl::Status MarkUsed(const std::string& digest);
  absl::StatusOr<muster::v1::Manifest> FetchManifest(const std::string& digest,
                                                     const Need& need);
  absl::Status FetchBlobs(const std::string& digest,
                          const muster::v1::Manifest& manifest,
                          const Need& need);
  struct Lack {
    std::vector<std::string> digests;
    int64_t bytes = 0;
  };
  // Finds the blobs that are missing, and makes room for them.
  absl::StatusOr<Lack> Reserve(const muster::v1::Manifest& manifest);
  // Empty if there is none.
  Path FindIntactTree(const std::string& digest)
      ABSL_SHARED_LOCKS_REQUIRED(trees_mutex_);
  // Empty if blobs must be fetched again first.
  absl::StatusOr<Path> MakeTree(const std::string& digest,
                                const muster::v1::Manifest& manifest,
                                const Need& need);
  void Trim();
  void NoteShared(const std::string& digest);
  void NoteSize(const std::string& digest, int64_t bytes);
  int64_t LeasedBytes() const;
  int64_t BytesOfEnvironment(const Path& folder)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(room_mutex_);
  // Leaves at most this much, or else only what is in use.
  void Evict(int64_t limit_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(room_mutex_);

  const Path root_;
  const BlobStore blobs_;
  const Path environments_;
  BlobFetcher& fetcher_;
  // Or soon to be. It changes only under `room_mutex_`.
  std::atomic<int64_t> used_bytes_ = 0;
  std::atomic<int64_t> arriving_bytes_ = 0;

  // Each of these may be taken while those above it are held.
  absl::Mutex room_mutex_;
  Budget budget_ ABSL_GUARDED_BY(room_mutex_);
  std::map<Path, int64_t> environment_bytes_ ABSL_GUARDED_BY(room_mutex_);
  std::map<Path, absl::Time> next_recounts_ ABSL_GUARDED_BY(room_mutex_);
  // Above the budget while running tasks need more. Negative until trimming
  // begins.
  int64_t evict_above_ ABSL_GUARDED_BY(room_mutex_) = -1;

  // Links spoil stamps for a moment, so no tree is checked while one is made.
  absl::Mutex trees_mutex_;

  mutable absl::Mutex mutex_;
  std::multiset<std::string> leases_ ABSL_GUARDED_BY(mutex_);
  // Of those of them that have been measured.
  std::map<std::string, int64_t> leased_bytes_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> fetching_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> shared_ ABSL_GUARDED_BY(mutex_);  // Newest last.
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_FOLDER_CACHE_H_
