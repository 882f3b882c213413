#include "scheduler/blobs/blob_index.h"

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/strings/escaping.h"
#include "common/files/digest.h"

namespace muster::scheduler {

BlobIndex::Key BlobIndex::KeyOf(std::string_view digest) {
  std::string raw;
  // No blob has the key of zeros.
  return IsDigest(digest) && absl::HexStringToBytes(digest, &raw)
             ? KeyAt(raw, 0)
             : Key();
}

BlobIndex::Key BlobIndex::KeyAt(std::string_view digests, size_t place) {
  Key key = {};
  digests.copy(key.data(), key.size(), place * key.size());
  return key;
}

uint64_t BlobIndex::PrefixOf(const Key& key) {
  uint64_t prefix = 0;
  for (const char byte : std::span(key).first<8>())
    prefix = (prefix << 8) | static_cast<uint8_t>(byte);
  return prefix;
}

BlobIndex::Pack& BlobIndex::AddPack(PackId id, const PackRecord& record) {
  const int64_t bytes =
      std::reduce(record.sizes().begin(), record.sizes().end());
  const bool has_object = record.chunk_digests().empty();
  return packs_[id] = {.use = {.size_bytes = has_object ? bytes : 0,
                               .blobs = record.sizes_size(),
                               .has_object = has_object},
                       .is_unchecked = record.is_unchecked(),
                       .chunks = DigestList(record.chunk_digests()),
                       .blob_bytes = bytes};
}

void BlobIndex::Count(const Entry& entry, int sign) {
  PackUse& use = packs_.at(entry.pack).use;
  use.live_blobs += sign;
  use.live_bytes += int64_t{sign} * entry.size_bytes;
}

void BlobIndex::Touch(Entry& entry, JobId job, absl::Time now) const {
  if (entry.only_for != job) entry.only_for = {};
  entry.claim_time = static_cast<uint32_t>(absl::ToUnixSeconds(now));
  entry.claim_epoch = epoch_;
}

void BlobIndex::Add(PackId id, const PackRecord& record, JobId job,
                    absl::Time time) {
  const absl::MutexLock lock(mutex_);
  const bool has_object = AddPack(id, record).use.has_object;
  int32_t end = 0;
  for (int place = 0; place < record.sizes_size(); ++place) {
    const int32_t size =
        has_object ? static_cast<int32_t>(record.sizes(place)) : 0;
    const int32_t offset = std::exchange(end, end + size);
    const Key key = KeyAt(record.digests(), place);
    const Entry* old = record.is_unchecked() ? Readable(key) : nullptr;
    const bool keeps_old = old != nullptr && !packs_.at(old->pack).is_unchecked;
    const auto [found, is_new] =
        entries_.try_emplace(key, Entry{.only_for = job});
    Entry& entry = found->second;
    Touch(entry, job, time);
    if (keeps_old) continue;
    if (!is_new) Count(entry, -1);
    entry.pack = id;
    entry.offset = offset;
    entry.size_bytes = size;
    entry.is_lost = 0;
    Count(entry, 1);
  }
}

void BlobIndex::AddCopy(PackId id, const PackRecord& record, PackId original) {
  const absl::MutexLock lock(mutex_);
  AddPack(id, record);
  int64_t end = 0;
  for (int place = 0; place < record.sizes_size(); ++place) {
    const int64_t offset = std::exchange(end, end + record.sizes(place));
    const auto found = entries_.find(KeyAt(record.digests(), place));
    if (found == entries_.end() || found->second.pack != original) continue;
    Count(found->second, -1);
    found->second.pack = id;
    found->second.offset = static_cast<int32_t>(offset);
    Count(found->second, 1);
  }
}

const BlobIndex::Entry* BlobIndex::Readable(const Key& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.is_lost) return nullptr;
  if (found->second.size_bytes > 0) return &found->second;
  const DigestList& chunks = packs_.at(found->second.pack).chunks;
  for (size_t place = 0; place < chunks.size(); ++place) {
    const auto chunk = entries_.find(KeyAt(chunks.bytes(), place));
    if (chunk == entries_.end() || chunk->second.is_lost) return nullptr;
  }
  return &found->second;
}

std::optional<BlobInfo> BlobIndex::Find(std::string_view digest) const {
  const Key key = KeyOf(digest);
  const absl::ReaderMutexLock lock(mutex_);
  const Entry* entry = Readable(key);
  if (entry == nullptr) return std::nullopt;
  const Pack& pack = packs_.at(entry->pack);
  return BlobInfo{pack.use.has_object ? entry->size_bytes : pack.blob_bytes,
                  pack.chunks, pack.is_unchecked};
}

std::optional<Extent> BlobIndex::Locate(std::string_view digest) const {
  const Key key = KeyOf(digest);
  const absl::ReaderMutexLock lock(mutex_);
  const Entry* entry = Readable(key);
  if (entry == nullptr) return std::nullopt;
  const PackUse& use = packs_.at(entry->pack).use;
  if (!use.has_object) return std::nullopt;
  return Extent{entry->pack, use.size_bytes, entry->offset, entry->size_bytes};
}

bool BlobIndex::IsLost(std::string_view digest) const {
  const Key key = KeyOf(digest);
  const absl::ReaderMutexLock lock(mutex_);
  return (entries_.contains(key) || lost_before_.contains(key)) &&
         Readable(key) == nullptr;
}

void BlobIndex::RememberLost(std::string_view digest) {
  const absl::MutexLock lock(mutex_);
  if (IsDigest(digest)) lost_before_.insert(KeyOf(digest));
}

void BlobIndex::MarkLost(std::string_view digest, std::optional<PackId> pack) {
  const absl::MutexLock lock(mutex_);
  if (const auto found = entries_.find(KeyOf(digest));
      found != entries_.end() && (!pack || found->second.pack == *pack))
    found->second.is_lost = 1;
}

void BlobIndex::MarkCutShort(PackId pack, int64_t size_bytes) {
  const absl::MutexLock lock(mutex_);
  for (auto& [key, entry] : entries_) {
    if (entry.pack == pack && entry.size_bytes > 0 &&
        entry.offset + entry.size_bytes > size_bytes)
      entry.is_lost = 1;
  }
}

bool BlobIndex::Claim(std::string_view digest, JobId job, absl::Time now) {
  const Key key = KeyOf(digest);
  const absl::MutexLock lock(mutex_);
  if (Readable(key) == nullptr) return false;
  Entry& entry = entries_.at(key);
  Touch(entry, job, now);
  const DigestList& chunks = packs_.at(entry.pack).chunks;
  for (size_t place = 0; place < chunks.size(); ++place)
    Touch(entries_.at(KeyAt(chunks.bytes(), place)), job, now);
  return true;
}

std::set<PackId> BlobIndex::DropOwn(JobId job,
                                    std::span<const std::string> digests) {
  std::set<PackId> packs;
  const absl::MutexLock lock(mutex_);
  for (const std::string& digest : digests) {
    const auto found = entries_.find(KeyOf(digest));
    if (found == entries_.end() || found->second.only_for != job) continue;
    packs.insert(found->second.pack);
    Count(found->second, -1);
    entries_.erase(found);
  }
  return packs;
}

void BlobIndex::BeginCollection() {
  const absl::MutexLock lock(mutex_);
  ++epoch_;
}

BlobIndex::Swept BlobIndex::Sweep(DigestSet used, DigestSet held,
                                  absl::Time recent, bool dry_run) {
  const absl::MutexLock lock(mutex_);
  const auto is_spared =
      [&](const Key& key, const Entry& entry)
          ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
            return entry.claim_epoch == epoch_ || held.Has(PrefixOf(key)) ||
                   absl::FromUnixSeconds(entry.claim_time) >= recent;
          };
  for (const auto& [key, entry] : entries_) {
    const bool is_used = used.Has(PrefixOf(key));
    if (entry.size_bytes > 0 || !(is_used || is_spared(key, entry))) continue;
    const DigestList& chunks = packs_.at(entry.pack).chunks;
    for (size_t place = 0; place < chunks.size(); ++place)
      (is_used ? used : held).Add(PrefixOf(KeyAt(chunks.bytes(), place)));
  }
  Swept swept;
  absl::erase_if(
      entries_, [&](const auto& pair) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        const auto& [key, entry] = pair;
        if (used.Has(PrefixOf(key))) return false;
        const bool spared = is_spared(key, entry);
        (spared ? swept.spared_bytes : swept.freed_bytes) += entry.size_bytes;
        if (spared || dry_run) return false;
        Count(entry, -1);
        return true;
      });
  return swept;
}

std::optional<BlobIndex::PackUse> BlobIndex::FindPack(PackId id) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = packs_.find(id);
  return found == packs_.end() ? std::nullopt
                               : std::optional(found->second.use);
}

std::map<PackId, BlobIndex::PackUse> BlobIndex::Packs() const {
  std::map<PackId, PackUse> uses;
  const absl::ReaderMutexLock lock(mutex_);
  for (const auto& [id, pack] : packs_) uses.emplace(id, pack.use);
  return uses;
}

void BlobIndex::RemovePack(PackId id) {
  const absl::MutexLock lock(mutex_);
  packs_.erase(id);
}

}  // namespace muster::scheduler
