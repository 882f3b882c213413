#ifndef MUSTER_SCHEDULER_BLOBS_PACK_STORE_H_
#define MUSTER_SCHEDULER_BLOBS_PACK_STORE_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/files/blob_reader.h"
#include "common/files/pieces.h"
#include "common/s3/signed_url.h"
#include "scheduler/blobs/blob_index.h"
#include "scheduler/blobs/object_store.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {

// All of the cluster's blobs. Small ones lie many to an object, and large ones
// are lists of chunks. A pack counts once its row is committed, which is after
// its object is stored, and its row is deleted before its object. Safe for any
// number of threads.
class PackStore final : public BlobReader {
 public:
  // While one exists, no pack is deleted or rewritten.
  class Pause {
   public:
    explicit Pause(PackStore& store) : store_(store) {
      store_.tidy_mutex_.lock_shared();
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() {
      store_.tidy_mutex_.unlock_shared();
      store_.TidySoon({});
    }

   private:
    PackStore& store_;
  };

  // `check_lease` is asked before anything is deleted.
  static absl::StatusOr<std::unique_ptr<PackStore>> Load(
      PackTable table, std::unique_ptr<ObjectStore> objects,
      std::function<absl::Status()> check_lease);

  const BlobIndex& index() const { return index_; }
  BlobIndex& index() { return index_; }
  // Null unless the objects are in a bucket.
  ObjectStore::Signer* signer() const { return objects_->signer(); }

  bool Claim(std::string_view digest, JobId job = {}) {
    return index_.Claim(digest, job, absl::Now());
  }
  // The blob's digest, and those of its chunks.
  void ForEachPart(const std::string& digest,
                   absl::FunctionRef<void(const std::string&)> visit) const;

  std::optional<int64_t> SizeOf(std::string_view digest) const override;
  absl::Status Read(std::string_view digest, PieceTaker take) const override;
  // These two take small blobs and chunks, of at most a chunk's size in all,
  // and give them one after another. They fail as Read does. The second needs a
  // signer.
  absl::StatusOr<std::string> ReadSome(std::span<const std::string> digests,
                                       bool checks) const;
  absl::StatusOr<std::vector<SignedUrl>> SignSome(
      std::span<const std::string> digests) const;

  // A pack is made in three steps: an id, then any object, then its row. An id
  // that has no row within some hours is given up.
  PackId NewId();
  absl::Status PutObject(PackId id, const PackRecord& record,
                         std::string_view bytes);
  absl::Status Commit(const std::map<PackId, PackRecord>& packs, JobId job);

  // Deletes those of the packs that have no live blob, and rewrites those of
  // which little lives. It waits for no other tidying and no pause, but leaves
  // the work to the end of that.
  void TidySoon(std::set<PackId> ids);
  // Rewrites all that hold any garbage, and deletes the objects that have no
  // row. Returns those objects' size.
  absl::StatusOr<int64_t> TidyAll();

  // With every pack whose row was committed before the call.
  std::map<PackId, BlobIndex::PackUse> Packs();
  absl::StatusOr<std::string> ReadObject(PackId id, int64_t size_bytes) const;

 private:
  PackStore(PackTable table, std::unique_ptr<ObjectStore> objects,
            std::function<absl::Status()> check_lease)
      : objects_(std::move(objects)),
        check_lease_(std::move(check_lease)),
        table_(std::move(table)) {}

  // Neighbours in a pack become one.
  absl::StatusOr<std::vector<Extent>> Locate(
      std::span<const std::string> digests) const;
  absl::StatusOr<std::string> ReadChecked(const std::string& digest) const;
  // The size that the object of that extent has now.
  int64_t BytesLeftOf(const Extent& extent) const;
  absl::Status ReadExtent(const Extent& extent, std::string& bytes) const;
  absl::Status Tidy(const std::set<PackId>& ids, double live_share)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(tidy_mutex_);
  absl::Status Rewrite(PackId id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(tidy_mutex_);
  absl::Status RemoveEmpty(const std::set<PackId>& ids)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(tidy_mutex_);

  const std::unique_ptr<ObjectStore> objects_;
  const std::function<absl::Status()> check_lease_;
  mutable BlobIndex index_;  // A read may find a blob lost.

  // Each of these may be taken while those above it are held.
  absl::Mutex tidy_mutex_;
  absl::Mutex table_mutex_;  // Until the index agrees with the rows.
  PackTable table_ ABSL_GUARDED_BY(table_mutex_);
  mutable absl::Mutex mutex_;
  std::set<PackId> untidy_ ABSL_GUARDED_BY(mutex_);
  PackId last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  // The ids that have no row yet, with their times by the steady clock.
  std::map<PackId, absl::Time> unfinished_ ABSL_GUARDED_BY(mutex_);
  // A bucket's last few packs, so that a folder costs no request for each file.
  mutable std::deque<std::pair<PackId, std::shared_ptr<const std::string>>>
      cached_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_PACK_STORE_H_
