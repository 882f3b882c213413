#include "agent/cache/folder_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <ranges>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/cache/blob_store.h"
#include "agent/cache/disk_reserve.h"
#include "agent/cache/environment_list.h"
#include "agent/cache/shared_tree.h"
#include "agent/cache/stamp.h"
#include "agent/transfer/blob_fetcher.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

constexpr size_t kSharedFoldersNamed = 128;
constexpr int kMostRepairs = 3;
constexpr absl::Duration kInterruptionCheck = absl::Milliseconds(200);

int64_t OnDisk(int64_t bytes) {
  constexpr int64_t kBlock = 4 * kKiB;
  return (bytes + kBlock - 1) / kBlock * kBlock;
}

// What can be written before the node would take no more jobs.
int64_t SpareBytes(const Path& folder) {
  const DiskSpace disk = MeasureDisk(folder);
  return disk.free_bytes - ReserveOf(disk);
}

// The blobs of some folders. By hash: a collision only keeps one too many.
class Keep {
 public:
  // Adds the folder, unless it would take the whole past `limit_bytes`.
  bool Add(const BlobStore& blobs, const std::string& digest,
           int64_t limit_bytes) {
    absl::flat_hash_set<size_t> added = {absl::HashOf(digest)};
    int64_t bytes = bytes_ + OnDisk(SizeOrZero(blobs.PathOf(digest)));
    const muster::v1::Manifest manifest =
        blobs.ReadManifest(digest).value_or(muster::v1::Manifest());
    for (const muster::v1::FileEntry& entry : manifest.entries()) {
      if (!Has(entry.digest()) &&
          added.insert(absl::HashOf(entry.digest())).second)
        bytes += OnDisk(entry.size_bytes());
    }
    if (bytes > limit_bytes) return false;
    hashes_.merge(added);
    bytes_ = bytes;
    return true;
  }

  bool AddOther(int64_t bytes, int64_t limit_bytes) {
    if (bytes_ + bytes > limit_bytes) return false;
    bytes_ += bytes;
    return true;
  }

  bool Has(const std::string& digest) const {
    return hashes_.contains(absl::HashOf(digest));
  }
  int64_t bytes() const { return bytes_; }

 private:
  absl::flat_hash_set<size_t> hashes_;
  int64_t bytes_ = 0;
};

bool IsUndamaged(const BlobStore& blobs, const muster::v1::Manifest& manifest,
                 const FolderCache::Need& need) {
  const std::vector<std::string> damaged = CheckBlobs(blobs, manifest);
  if (!damaged.empty()) need.on_damage(damaged);
  return damaged.empty();
}

std::vector<LocalFile> NewestFirst(const Path& folders) {
  std::vector<LocalFile> found;
  WalkTree(folders, [&](const LocalFile& folder) {
    if (IsDigest(folder.path)) found.push_back(folder);
    return Walk::kSkipFolder;
  });
  std::ranges::stable_sort(found, std::greater(), &LocalFile::modified_ns);
  return found;
}

}  // namespace

FolderCache::Lease::Lease(FolderCache& cache, std::string digest)
    : cache_(cache), digest_(std::move(digest)) {
  const absl::MutexLock lock(cache_.mutex_);
  cache_.leases_.insert(digest_);
}

FolderCache::Lease::~Lease() {
  bool may_free_much = false;
  {
    const absl::MutexLock lock(cache_.mutex_);
    cache_.leases_.extract(digest_);
    if (!cache_.leases_.contains(digest_)) cache_.leased_bytes_.erase(digest_);
    may_free_much = cache_.leases_.empty() ||
                    (!cache_.leases_.contains(digest_) &&
                     (!IsDigest(digest_) ||
                      std::ranges::count(cache_.shared_, digest_) > 0));
  }
  if (may_free_much) cache_.Trim();
}

FolderCache::FolderCache(BlobStore blobs, Path environments, Budget budget,
                         BlobFetcher& fetcher)
    : root_(blobs.root().parent_path()),
      blobs_(std::move(blobs)),
      environments_(std::move(environments)),
      fetcher_(fetcher),
      budget_(budget) {
  const std::vector<LocalFile> folders = NewestFirst(root_ / "folders");
  for (const LocalFile& folder : std::views::reverse(folders)) {
    if (!NamesIn(folder.source).empty()) NoteShared(folder.path);
  }
}

void FolderCache::BeginTrimming() {
  const absl::MutexLock lock(room_mutex_);
  int64_t bytes = 0;
  blobs_.ForEachBlob([&](const std::string& digest) {
    bytes += OnDisk(SizeOrZero(blobs_.PathOf(digest)));
  });
  for (const StoredEnvironment& environment : ListEnvironments(environments_))
    bytes += BytesOfEnvironment(environment.folder);
  used_bytes_ = bytes;
  if (!budget_.bytes)
    budget_.bytes =
        (MeasureDisk(root_).free_bytes + bytes) / 2 / budget_.sharers;
  evict_above_ = *budget_.bytes;
  LOG(INFO) << "The cache holds " << FormatSize(bytes) << " of at most "
            << FormatSize(*budget_.bytes);
  if (bytes > *budget_.bytes) Evict(*budget_.bytes);
}

void FolderCache::Trim() {
  const absl::MutexLock lock(room_mutex_);
  if (evict_above_ >= 0 && used_bytes_ > *budget_.bytes) Evict(*budget_.bytes);
}

void FolderCache::Evict(int64_t limit_bytes) {
  const absl::MutexLock trees_lock(trees_mutex_);
  mutex_.lock();
  const std::set<std::string> leased(leases_.begin(), leases_.end());
  mutex_.unlock();
  // With room to spare, so that the next job does not start another eviction.
  const int64_t slack = *budget_.bytes / 10;
  limit_bytes = std::min(limit_bytes, *budget_.bytes - slack);
  Keep keep;
  bool full = false;
  // By the time of their last use. Each keeps its thing, or else drops it.
  std::multimap<int64_t, std::function<void()>, std::greater<>> choices;
  for (const std::string& digest : leased) {
    if (IsDigest(digest)) keep.Add(blobs_, digest, INT64_MAX);
  }
  for (const LocalFile& folder : NewestFirst(root_ / "folders")) {
    if (leased.contains(folder.path)) continue;
    choices.emplace(folder.modified_ns, [&, folder] {
      full = full || !keep.Add(blobs_, folder.path, limit_bytes);
      if (!full) return;
      DismantleTree(folder.source);
      const absl::MutexLock lock(mutex_);
      std::erase(shared_, folder.path);
    });
  }
  for (const StoredEnvironment& environment : ListEnvironments(environments_)) {
    const int64_t bytes = BytesOfEnvironment(environment.folder);
    if (leased.contains(environment.folder)) {
      keep.AddOther(bytes, INT64_MAX);
      continue;
    }
    choices.emplace(environment.used_ns,
                    [&, environment, bytes]()
                        ABSL_EXCLUSIVE_LOCKS_REQUIRED(room_mutex_) {
                          full = full || !keep.AddOther(bytes, limit_bytes);
                          if (!full) return;
                          RemoveEnvironment(environment);
                          environment_bytes_.erase(environment.folder);
                        });
  }
  for (const auto& [time, choose] : choices) choose();
  blobs_.RemoveAllBut(
      [&](const std::string& digest) { return keep.Has(digest); });
  used_bytes_ = keep.bytes();
  evict_above_ =
      used_bytes_ > *budget_.bytes ? used_bytes_ + slack : *budget_.bytes;
}

int64_t FolderCache::BytesOfEnvironment(const Path& folder) {
  if (!environment_bytes_.contains(folder))
    environment_bytes_[folder] = TreeBytes(folder);
  NoteSize(folder, environment_bytes_[folder]);
  return environment_bytes_[folder];
}

void FolderCache::AwaitEviction() { const absl::MutexLock lock(room_mutex_); }

void FolderCache::CountEnvironment(const Path& folder) {
  const absl::MutexLock lock(room_mutex_);
  const bool is_new = !environment_bytes_.contains(folder);
  const int64_t bytes = BytesOfEnvironment(folder);
  if (is_new) used_bytes_ += bytes;
  if (evict_above_ >= 0 && used_bytes_ > evict_above_) Evict(*budget_.bytes);
}

void FolderCache::RecountEnvironment(const Path& folder) {
  const absl::Time start = SteadyNow();
  {
    const absl::MutexLock lock(room_mutex_);
    const auto due = next_recounts_.try_emplace(folder, start).first;
    if (start < due->second) return;
    due->second = absl::InfiniteFuture();
  }
  const int64_t bytes = TreeBytes(folder);
  const absl::MutexLock lock(room_mutex_);
  // So that counting takes at most a hundredth of a core.
  next_recounts_[folder] = start + 100 * (SteadyNow() - start);
  used_bytes_ += bytes - std::exchange(environment_bytes_[folder], bytes);
}

void FolderCache::NoteSize(const std::string& digest, int64_t bytes) {
  const absl::MutexLock lock(mutex_);
  if (leases_.contains(digest)) leased_bytes_[digest] = bytes;
}

int64_t FolderCache::LeasedBytes() const {
  const absl::MutexLock lock(mutex_);
  int64_t sum = 0;
  for (const auto& [digest, bytes] : leased_bytes_) sum += bytes;
  return sum;
}

int FolderCache::CountLeases(const std::string& digest) const {
  const absl::MutexLock lock(mutex_);
  return static_cast<int>(leases_.count(digest));
}

int64_t FolderCache::DiskRoom() const {
  return std::max<int64_t>(
      0, SpareBytes(root_) + std::max<int64_t>(0, used_bytes_ - LeasedBytes()));
}

absl::Status FolderCache::MarkUsed(const std::string& digest) {
  if (!IsDigest(digest))
    return absl::InvalidArgumentError("it has no manifest");
  // An eviction that began before the lease is over once this lock is had.
  const absl::MutexLock lock(room_mutex_);
  RETURN_IF_ERROR(MakeDirectories(FolderOf(digest)));
  utimensat(AT_FDCWD, FolderOf(digest).c_str(), nullptr, 0);
  return absl::OkStatus();
}

absl::StatusOr<muster::v1::Manifest> FolderCache::FetchManifest(
    const std::string& digest, const Need& need) {
  if (absl::StatusOr<muster::v1::Manifest> manifest =
          blobs_.ReadManifest(digest);
      manifest.ok())
    return manifest;
  ASSIGN_OR_RETURN(muster::v1::Manifest manifest,
                   fetcher_.FetchManifest(digest, blobs_, need.interrupted));
  const absl::MutexLock lock(room_mutex_);
  used_bytes_ += OnDisk(SizeOrZero(blobs_.PathOf(digest)));
  return manifest;
}

absl::StatusOr<FolderCache::Lack> FolderCache::Reserve(
    const muster::v1::Manifest& manifest) {
  Lack lack;
  int64_t in_parts = 0;
  absl::flat_hash_set<std::string_view> seen;
  const absl::MutexLock lock(room_mutex_);
  for (const muster::v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() != muster::v1::FILE_KIND_REGULAR ||
        blobs_.Contains(entry.digest()) || !seen.insert(entry.digest()).second)
      continue;
    lack.digests.push_back(entry.digest());
    lack.bytes += OnDisk(entry.size_bytes());
    if (entry.size_bytes() > kChunkBytes)
      in_parts += SizeOrZero(blobs_.PartOf(entry.digest()));
  }
  if (lack.digests.empty()) return lack;
  used_bytes_ += lack.bytes;
  lack.bytes -= in_parts;
  const int64_t short_bytes = lack.bytes + arriving_bytes_ - SpareBytes(root_);
  if (evict_above_ >= 0 && (used_bytes_ > evict_above_ || short_bytes > 0))
    Evict(used_bytes_ - short_bytes);
  if (const int64_t spare = SpareBytes(root_); lack.bytes > spare) {
    used_bytes_ -= lack.bytes;
    return absl::ResourceExhaustedError(absl::StrCat(
        "it needs ", FormatSize(lack.bytes), " of the disk of ", root_.native(),
        ", which has room for ", FormatSize(std::max<int64_t>(0, spare)),
        "; free some, or give the agent a --state-dir on a larger disk"));
  }
  arriving_bytes_ += lack.bytes;
  return lack;
}

absl::Status FolderCache::FetchBlobs(const std::string& digest,
                                     const muster::v1::Manifest& manifest,
                                     const Need& need) {
  // Tasks that start together fetch once.
  const auto is_free = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !fetching_.contains(digest);
  };
  while (!mutex_.LockWhenWithTimeout(absl::Condition(&is_free),
                                     kInterruptionCheck)) {
    mutex_.unlock();
    if (need.interrupted()) return absl::CancelledError();
  }
  fetching_.insert(digest);
  mutex_.unlock();
  const absl::Cleanup done = [&] {
    const absl::MutexLock lock(mutex_);
    fetching_.erase(digest);
  };
  NoteSize(digest, BytesIn(manifest));
  ASSIGN_OR_RETURN(Lack lack, Reserve(manifest));
  const absl::Cleanup arrived = [&] { arriving_bytes_ -= lack.bytes; };
  return fetcher_
      .Fetch({need.job, digest, manifest, std::move(lack.digests), blobs_},
             need.interrupted)
      .status();
}

absl::Status FolderCache::FetchAgain(const muster::v1::FileEntry& entry,
                                     const Need& need) {
  need.on_damage({entry.path()});
  muster::v1::Manifest manifest;
  *manifest.add_entries() = entry;
  return fetcher_
      .Fetch(
          {.manifest = manifest, .digests = {entry.digest()}, .into = blobs_},
          need.interrupted)
      .status();
}

absl::Status FolderCache::ShareIfRoom(const std::string& digest,
                                      const Need& need) {
  RETURN_IF_ERROR(MarkUsed(digest));
  ASSIGN_OR_RETURN(const muster::v1::Manifest manifest,
                   FetchManifest(digest, need));
  room_mutex_.lock();
  const int64_t budget_bytes = budget_.bytes.value_or(INT64_MAX);
  room_mutex_.unlock();
  if (BytesIn(manifest) > std::min(budget_bytes - LeasedBytes(), DiskRoom()))
    return absl::ResourceExhaustedError("the cache has no room for it yet");
  return Share(digest, need).status();
}

absl::StatusOr<muster::v1::Manifest> FolderCache::Fetch(
    const std::string& digest, const Need& need) {
  RETURN_IF_ERROR(MarkUsed(digest));
  ASSIGN_OR_RETURN(muster::v1::Manifest manifest, FetchManifest(digest, need));
  RETURN_IF_ERROR(FetchBlobs(digest, manifest, need));
  return manifest;
}

absl::StatusOr<Path> FolderCache::Share(const std::string& digest,
                                        const Need& need) {
  RETURN_IF_ERROR(MarkUsed(digest));
  {
    const absl::ReaderMutexLock lock(trees_mutex_);
    if (Path tree = FindIntactTree(digest); !tree.empty()) return tree;
  }
  ASSIGN_OR_RETURN(const muster::v1::Manifest manifest,
                   FetchManifest(digest, need));
  IsUndamaged(blobs_, manifest,
              need);  // So that any hashing is done without the lock.
  for (int repairs = 0; repairs < kMostRepairs; ++repairs) {
    RETURN_IF_ERROR(FetchBlobs(digest, manifest, need));
    ASSIGN_OR_RETURN(Path tree, MakeTree(digest, manifest, need));
    if (tree.empty()) continue;
    absl::SleepFor(2 *
                   kStampTolerance);  // Whatever the job does to it then shows.
    return tree;
  }
  return absl::InternalError(
      absl::StrCat("its files in ", root_.native(),
                   " are damaged as soon as they are fetched; check the disk, "
                   "and the jobs that run there"));
}

absl::StatusOr<Path> FolderCache::MakeTree(const std::string& digest,
                                           const muster::v1::Manifest& manifest,
                                           const Need& need) {
  const absl::MutexLock lock(trees_mutex_);
  if (Path tree = FindIntactTree(digest); !tree.empty()) return tree;
  const bool others_may_read = CountLeases(digest) > 1;
  for (const std::string& damaged : NamesIn(FolderOf(digest))) {
    if (!others_may_read) DismantleTree(FolderOf(digest) / damaged);
  }
  if (!IsUndamaged(blobs_, manifest, need)) return Path();
  Path tree = FolderOf(digest) / RandomHex(4);
  RETURN_IF_ERROR(BuildTree(blobs_, manifest, tree));
  NoteShared(digest);
  return tree;
}

Path FolderCache::FindIntactTree(const std::string& digest) {
  for (const std::string& name : NamesIn(FolderOf(digest))) {
    Path tree = FolderOf(digest) / name;
    const std::optional<int64_t> bytes = MeasureIntactTree(tree);
    if (!bytes) continue;
    NoteSize(digest, *bytes);
    NoteShared(digest);
    return tree;
  }
  return Path();
}

void FolderCache::NoteShared(const std::string& digest) {
  const absl::MutexLock lock(mutex_);
  std::erase(shared_, digest);
  shared_.push_back(digest);
  if (shared_.size() > kSharedFoldersNamed) shared_.erase(shared_.begin());
}

std::vector<std::string> FolderCache::SharedFolders() const {
  mutex_.lock();
  std::vector<std::string> digests = shared_;
  mutex_.unlock();
  std::ranges::sort(digests);
  return digests;
}

}  // namespace muster::agent
