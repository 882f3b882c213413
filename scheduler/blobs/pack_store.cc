#include "scheduler/blobs/pack_store.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>

#include "absl/log/log.h"
#include "common/base/buffer_pool.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kCachedPacks = 16;
// A pack with less than this left is rewritten without waiting for a
// collection.
constexpr double kLeastLiveShare = 0.25;
// Well above the life of a signed URL.
constexpr absl::Duration kLifeOfUnfinishedPack = absl::Hours(3);

}  // namespace

absl::StatusOr<std::unique_ptr<PackStore>> PackStore::Load(
    PackTable table, std::unique_ptr<ObjectStore> objects,
    std::function<absl::Status()> check_lease) {
  std::unique_ptr<PackStore> store(new PackStore(
      std::move(table), std::move(objects), std::move(check_lease)));
  const absl::Time now = absl::Now();
  PackId last = 0;
  const absl::MutexLock table_lock(store->table_mutex_);
  RETURN_IF_ERROR(
      store->table_.ForEach([&](PackId id, const PackRecord& record) {
        store->index_.Add(id, record, JobId{},
                          std::min(now, absl::FromUnixMicros(id)));
        last = id;
      }));
  const absl::MutexLock lock(store->mutex_);
  store->last_id_ = last;
  return store;
}

void PackStore::ForEachPart(
    const std::string& digest,
    absl::FunctionRef<void(const std::string&)> visit) const {
  visit(digest);
  const DigestList chunks = index_.Find(digest).value_or(BlobInfo()).chunks;
  for (size_t place = 0; place < chunks.size(); ++place) visit(chunks[place]);
}

std::optional<int64_t> PackStore::SizeOf(std::string_view digest) const {
  const std::optional<BlobInfo> info = index_.Find(digest);
  return info ? std::optional(info->size_bytes) : std::nullopt;
}

absl::Status PackStore::Read(std::string_view digest, PieceTaker take) const {
  const std::optional<BlobInfo> info = index_.Find(digest);
  if (!info)
    return LostBlobError(digest, index_.IsLost(digest) ? "damaged" : "gone");
  if (info->chunks.empty()) {
    ASSIGN_OR_RETURN(std::string bytes, ReadChecked(std::string(digest)));
    return take(std::move(bytes), /*last=*/true);
  }
  // One pass checks all. Only if it fails is the chunk at fault looked for.
  Hasher hasher;
  for (size_t place = 0; place < info->chunks.size(); ++place) {
    absl::StatusOr<std::string> chunk =
        ReadSome(std::array{info->chunks[place]}, /*checks=*/false);
    if (absl::IsDataLoss(chunk.status()))
      return LostBlobError(digest, "damaged");
    RETURN_IF_ERROR(chunk.status());
    hasher.Add(*chunk);
    const bool last = place + 1 == info->chunks.size();
    if (last && hasher.Finish() != digest) break;
    RETURN_IF_ERROR(take(*std::move(chunk), last));
    if (last) return absl::OkStatus();
  }
  for (size_t place = 0; place < info->chunks.size(); ++place)
    ReadChecked(info->chunks[place]).IgnoreError();
  index_.MarkLost(digest, std::nullopt);
  return LostBlobError(digest, "damaged");
}

absl::StatusOr<std::string> PackStore::ReadChecked(
    const std::string& digest) const {
  while (true) {
    const std::optional<Extent> extent = index_.Locate(digest);
    if (!extent)
      return LostBlobError(digest, index_.IsLost(digest) ? "damaged" : "gone");
    std::string bytes;
    const absl::Status read = ReadExtent(*extent, bytes);
    if (read.ok() && DigestOf(bytes) == digest) return bytes;
    if (!read.ok() && !absl::IsNotFound(read)) return read;
    // Otherwise its pack has just been rewritten.
    if (index_.Locate(digest) != extent) continue;
    LOG(ERROR) << "The blob " << digest << " in the pack "
               << NameOfPack(extent->pack) << " is lost: "
               << (read.ok() ? "it is damaged" : read.message());
    index_.MarkLost(digest, extent->pack);
    // With its neighbours, so that one more upload repairs them all.
    if (!read.ok()) index_.MarkCutShort(extent->pack, BytesLeftOf(*extent));
    const absl::MutexLock lock(mutex_);
    cached_.clear();
  }
}

int64_t PackStore::BytesLeftOf(const Extent& extent) const {
  return *std::ranges::partition_point(
      std::views::iota(int64_t{0}, extent.pack_bytes), [&](int64_t offset) {
        std::string byte;
        return !absl::IsNotFound(objects_->Get(extent.pack, offset, 1, byte));
      });
}

absl::Status PackStore::ReadExtent(const Extent& extent,
                                   std::string& bytes) const {
  if (extent.size_bytes == 0) return absl::OkStatus();
  if (signer() == nullptr || extent.size_bytes == extent.pack_bytes)
    return objects_->Get(extent.pack, extent.offset, extent.size_bytes, bytes);
  std::shared_ptr<const std::string> pack;
  {
    const absl::MutexLock lock(mutex_);
    for (const auto& [id, cached] : cached_) {
      if (id == extent.pack) pack = cached;
    }
  }
  if (pack == nullptr) {
    ASSIGN_OR_RETURN(std::string whole,
                     ReadObject(extent.pack, extent.pack_bytes));
    pack = std::make_shared<const std::string>(std::move(whole));
    const absl::MutexLock lock(mutex_);
    cached_.emplace_back(extent.pack, pack);
    if (cached_.size() > kCachedPacks) cached_.pop_front();
  }
  bytes.append(*pack, extent.offset, extent.size_bytes);
  return absl::OkStatus();
}

absl::StatusOr<std::string> PackStore::ReadObject(PackId id,
                                                  int64_t size_bytes) const {
  std::string bytes;
  RETURN_IF_ERROR(objects_->Get(id, 0, size_bytes, bytes));
  return bytes;
}

absl::StatusOr<std::vector<Extent>> PackStore::Locate(
    std::span<const std::string> digests) const {
  std::vector<Extent> extents;
  int64_t bytes = 0;
  for (const std::string& digest : digests) {
    const std::optional<Extent> extent = index_.Locate(digest);
    if (!extent)
      return LostBlobError(digest, index_.IsLost(digest) ? "damaged" : "gone");
    bytes += extent->size_bytes;
    if (!extents.empty() && extents.back().pack == extent->pack &&
        extents.back().offset + extents.back().size_bytes == extent->offset) {
      extents.back().size_bytes += extent->size_bytes;
    } else if (extent->size_bytes > 0) {
      extents.push_back(*extent);
    }
  }
  if (bytes > kChunkBytes)
    return absl::InvalidArgumentError("ask for at most 4 MiB at a time");
  return extents;
}

absl::StatusOr<std::string> PackStore::ReadSome(
    std::span<const std::string> digests, bool checks) const {
  ASSIGN_OR_RETURN(const std::vector<Extent> extents, Locate(digests));
  std::string bytes = TakeBuffer();
  absl::Status read;
  for (const Extent& extent : extents) {
    if (!checks && read.ok()) read = ReadExtent(extent, bytes);
  }
  if (!checks && read.ok()) return bytes;
  if (!checks && !absl::IsNotFound(read)) return read;
  bytes.clear();
  for (const std::string& digest : digests) {
    ASSIGN_OR_RETURN(const std::string blob, ReadChecked(digest));
    bytes += blob;
  }
  return bytes;
}

absl::StatusOr<std::vector<SignedUrl>> PackStore::SignSome(
    std::span<const std::string> digests) const {
  ASSIGN_OR_RETURN(const std::vector<Extent> extents, Locate(digests));
  std::vector<SignedUrl> urls;
  urls.reserve(extents.size());
  for (const Extent& extent : extents)
    urls.push_back(
        signer()->SignGet(extent.pack, extent.offset, extent.size_bytes));
  return urls;
}

PackId PackStore::NewId() {
  const absl::MutexLock lock(mutex_);
  last_id_ = std::max(last_id_ + 1, absl::ToUnixMicros(absl::Now()));
  unfinished_[last_id_] = SteadyNow();
  return last_id_;
}

absl::Status PackStore::PutObject(PackId id, const PackRecord& record,
                                  std::string_view bytes) {
  const bool is_one_blob = record.sizes_size() == 1 && !record.is_unchecked();
  absl::Status put = objects_->Put(
      id, bytes, is_one_blob ? DigestList(record.digests())[0] : "");
  const absl::MutexLock lock(mutex_);
  if (!put.ok()) unfinished_.erase(id);
  return put;
}

absl::Status PackStore::Commit(const std::map<PackId, PackRecord>& packs,
                               JobId job) {
  const absl::MutexLock table_lock(table_mutex_);
  absl::Status added = table_.Add(packs);
  for (const auto& [id, record] : packs) {
    if (added.ok()) index_.Add(id, record, job, absl::Now());
    const absl::MutexLock lock(mutex_);
    unfinished_.erase(id);
  }
  return added;
}

void PackStore::TidySoon(std::set<PackId> ids) {
  while (true) {
    {
      const absl::MutexLock lock(mutex_);
      untidy_.merge(ids);
      if (untidy_.empty() || !tidy_mutex_.try_lock()) return;
      ids = std::exchange(untidy_, {});
    }
    // What cannot be removed now goes at the next collection.
    Tidy(std::exchange(ids, {}), kLeastLiveShare).IgnoreError();
    tidy_mutex_.unlock();
  }
}

absl::Status PackStore::Tidy(const std::set<PackId>& ids, double live_share) {
  // First, since rewriting needs room.
  RETURN_IF_ERROR(RemoveEmpty(ids));
  for (const PackId id : ids) {
    const std::optional<BlobIndex::PackUse> use = index_.FindPack(id);
    if (!use || static_cast<double>(use->live_bytes) >=
                    live_share * static_cast<double>(use->size_bytes))
      continue;
    // One whose object is gone stays, so that its blobs are known to be lost.
    if (const absl::Status rewritten = Rewrite(id);
        !absl::IsNotFound(rewritten))
      RETURN_IF_ERROR(rewritten);
    RETURN_IF_ERROR(RemoveEmpty({id}));
  }
  return absl::OkStatus();
}

absl::Status PackStore::RemoveEmpty(const std::set<PackId>& ids) {
  std::vector<PackId> empty;
  std::vector<PackId> objects;
  for (const PackId id : ids) {
    // No blob ever comes back to an old pack.
    const std::optional<BlobIndex::PackUse> use = index_.FindPack(id);
    if (!use || use->live_blobs > 0) continue;
    empty.push_back(id);
    if (use->has_object) objects.push_back(id);
  }
  if (empty.empty()) return absl::OkStatus();
  const auto remove_rows = [&] {
    const absl::MutexLock lock(table_mutex_);
    return table_.Remove(empty);
  };
  absl::Status removed = remove_rows();
  // On a full disk only the objects can make the room for that.
  if (absl::IsResourceExhausted(removed) && check_lease_().ok()) {
    RETURN_IF_ERROR(objects_->Remove(objects));
    removed = remove_rows();
  }
  RETURN_IF_ERROR(removed);
  for (const PackId id : empty) index_.RemovePack(id);
  return objects_->Remove(objects);
}

absl::Status PackStore::Rewrite(PackId id) {
  table_mutex_.lock();
  const absl::StatusOr<PackRecord> old = table_.Find(id);
  table_mutex_.unlock();
  RETURN_IF_ERROR(old.status());
  ASSIGN_OR_RETURN(const std::string old_bytes,
                   ReadObject(id, index_.FindPack(id)->size_bytes));
  const DigestList old_digests(old->digests());
  PackRecord record;
  DigestList digests;
  std::string bytes;
  for (size_t place = 0; place < old_digests.size(); ++place) {
    const std::string digest = old_digests[place];
    const std::optional<Extent> extent = index_.Locate(digest);
    // What can be saved of a damaged blob stays where it is.
    if (index_.IsLost(digest)) return absl::OkStatus();
    if (!extent || extent->pack != id) continue;
    digests.Add(digest);
    record.add_sizes(extent->size_bytes);
    bytes.append(old_bytes, extent->offset, extent->size_bytes);
  }
  if (digests.empty()) return absl::OkStatus();
  record.set_digests(digests.bytes());
  record.set_is_unchecked(old->is_unchecked());
  const PackId copy = NewId();
  RETURN_IF_ERROR(objects_->Put(copy, bytes, ""));
  const absl::MutexLock table_lock(table_mutex_);
  absl::Status added = table_.Add({{copy, record}});
  if (added.ok()) index_.AddCopy(copy, record, id);
  const absl::MutexLock lock(mutex_);
  unfinished_.erase(copy);
  return added;
}

absl::StatusOr<int64_t> PackStore::TidyAll() {
  std::set<PackId> ids;
  for (const auto& [id, use] : index_.Packs()) {
    if (use.live_blobs < use.blobs) ids.insert(id);
  }
  tidy_mutex_.lock();
  const absl::Status tidied = Tidy(ids, /*live_share=*/1);
  tidy_mutex_.unlock();
  TidySoon({});
  RETURN_IF_ERROR(tidied);
  {
    const absl::MutexLock lock(mutex_);
    cached_.clear();
    std::erase_if(unfinished_, [](const auto& pack) {
      return SteadyNow() - pack.second > kLifeOfUnfinishedPack;
    });
  }
  std::vector<PackId> strays;
  int64_t bytes = 0;
  RETURN_IF_ERROR(objects_->ForEach([&](PackId id, int64_t size_bytes) {
    // In this order, since a pack is in the index before it is finished.
    const absl::MutexLock lock(mutex_);
    if (unfinished_.contains(id) || index_.FindPack(id)) return;
    strays.push_back(id);
    bytes += size_bytes;
  }));
  RETURN_IF_ERROR(check_lease_());
  RETURN_IF_ERROR(objects_->Remove(strays));
  return bytes;
}

std::map<PackId, BlobIndex::PackUse> PackStore::Packs() {
  const absl::MutexLock lock(table_mutex_);
  return index_.Packs();
}

}  // namespace muster::scheduler
