#ifndef MUSTER_SCHEDULER_BLOBS_BLOB_INDEX_H_
#define MUSTER_SCHEDULER_BLOBS_BLOB_INDEX_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/files/chunks.h"
#include "scheduler/blobs/digest_set.h"
#include "scheduler/core/ids.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {

struct BlobInfo {
  int64_t size_bytes = 0;
  DigestList chunks;  // Of a large one.
  bool is_unchecked = false;
};

// Where a small blob or a chunk lies.
struct Extent {
  bool operator==(const Extent&) const = default;

  PackId pack = 0;
  int64_t pack_bytes = 0;
  int64_t offset = 0;
  int64_t size_bytes = 0;
};

// All blobs' places, in memory, and who has lately asked for each. It does no
// I/O. Safe for any number of threads.
class BlobIndex {
 public:
  struct Swept {
    int64_t freed_bytes = 0;
    int64_t spared_bytes = 0;
  };

  // Its blobs take the place of copies that are no better, and count as claimed
  // for `job` at `time`.
  void Add(PackId id, const PackRecord& record, JobId job, absl::Time time);
  // The new pack has copies of some of the blobs of an old one.
  void AddCopy(PackId id, const PackRecord& record, PackId original);

  // Unset if it, or one of its chunks, is not here or is lost.
  std::optional<BlobInfo> Find(std::string_view digest) const;
  // The same, and also for a large blob.
  std::optional<Extent> Locate(std::string_view digest) const;
  // It was stored, and cannot be read.
  bool IsLost(std::string_view digest) const;
  // Until it is added again, or the scheduler restarts. Without a pack it is
  // the list of a large blob's chunks that is wrong.
  void MarkLost(std::string_view digest, std::optional<PackId> pack);
  // All that lay in the pack beyond its first `size_bytes`.
  void MarkCutShort(PackId pack, int64_t size_bytes);

  // For one that was damaged before it could be added.
  void RememberLost(std::string_view digest);

  // As Find, and a collection that has begun spares it. `job` is the one whose
  // saves it is for, if any.
  bool Claim(std::string_view digest, JobId job, absl::Time now);
  // Drops those that only this job has ever claimed. Returns their packs.
  std::set<PackId> DropOwn(JobId job, std::span<const std::string> digests);

  void BeginCollection();
  // Drops the blobs that are neither `used` nor `held`, nor chunks of such, and
  // were last claimed before the collection began and before `recent`.
  Swept Sweep(DigestSet used, DigestSet held, absl::Time recent, bool dry_run);

  struct PackUse {
    int64_t size_bytes = 0;  // Of its object, if it has one.
    int64_t live_bytes = 0;
    int blobs = 0;
    int live_blobs = 0;
    bool has_object = true;
  };
  std::optional<PackUse> FindPack(PackId id) const;
  std::map<PackId, PackUse> Packs() const;
  // It must have no live blob.
  void RemovePack(PackId id);

 private:
  using Key = std::array<char, DigestList::kDigestBytes>;

  struct Entry {
    PackId pack = 0;
    int32_t offset = 0;
    int32_t size_bytes = 0;  // 0 for a large blob.
    // Nobody but this job has claimed it since it was stored. It is not kept
    // across a restart, after which only a collection frees the blob.
    JobId only_for = {};
    uint32_t claim_time = 0;  // In seconds since 1970.
    uint32_t claim_epoch : 31 = 0;
    uint32_t is_lost : 1 = 0;
  };

  struct Pack {
    PackUse use;
    bool is_unchecked = false;
    // For a large blob, in place of an object.
    DigestList chunks;
    int64_t blob_bytes = 0;
  };

  static Key KeyOf(std::string_view digest);
  static Key KeyAt(std::string_view digests, size_t place);
  static uint64_t PrefixOf(const Key& key);

  // Null unless it can be read.
  const Entry* Readable(const Key& key) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void Touch(Entry& entry, JobId job, absl::Time now) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Pack& AddPack(PackId id, const PackRecord& record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Adds the entry to its pack's use, or with -1 takes it away.
  void Count(const Entry& entry, int sign)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<Key, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<PackId, Pack> packs_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<Key> lost_before_ ABSL_GUARDED_BY(mutex_);
  uint32_t epoch_ ABSL_GUARDED_BY(mutex_) = 0;  // Counts the collections.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_BLOB_INDEX_H_
