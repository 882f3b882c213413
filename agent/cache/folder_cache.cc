#include "agent/cache/folder_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/cache/shared_tree.h"
#include "agent/cache/stamp.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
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

int64_t FreeBytes(const Path& folder) {
  struct statvfs disk = {};
  return statvfs(folder.c_str(), &disk) == 0
             ? static_cast<int64_t>(disk.f_bavail * disk.f_frsize)
             : 0;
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

  bool Has(const std::string& digest) const {
    return hashes_.contains(absl::HashOf(digest));
  }
  int64_t bytes() const { return bytes_; }

 private:
  absl::flat_hash_set<size_t> hashes_;
  int64_t bytes_ = 0;
};

bool IsUndamaged(const BlobStore& blobs, const muster::v1::Manifest& manifest,
                 const FolderCache::BlobSource& blob_source) {
  const std::vector<std::string> damaged = CheckBlobs(blobs, manifest);
  if (!damaged.empty()) blob_source.on_damage(damaged);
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
    may_free_much = cache_.leases_.empty() ||
                    (!cache_.leases_.contains(digest_) &&
                     std::ranges::count(cache_.shared_, digest_) > 0);
  }
  if (may_free_much) cache_.Trim();
}

absl::StatusOr<std::unique_ptr<FolderCache>> FolderCache::Open(const Path& root,
                                                               Budget budget) {
  ASSIGN_OR_RETURN(BlobStore blobs, BlobStore::Open(root / "blobs"));
  RETURN_IF_ERROR(MakeDirectories(root / "folders"));
  std::unique_ptr<FolderCache> cache(
      new FolderCache(root, std::move(blobs), budget));
  const std::vector<LocalFile> folders = NewestFirst(root / "folders");
  for (const LocalFile& folder : std::views::reverse(folders)) {
    if (!NamesIn(folder.source).empty()) cache->NoteShared(folder.path);
  }
  return cache;
}

void FolderCache::BeginTrimming() {
  const absl::MutexLock lock(room_mutex_);
  int64_t bytes = 0;
  blobs_.ForEachBlob([&](const std::string& digest) {
    bytes += OnDisk(SizeOrZero(blobs_.PathOf(digest)));
  });
  used_bytes_ = bytes;
  if (!budget_.bytes)
    budget_.bytes = (FreeBytes(root_) + bytes) / 2 / budget_.sharers;
  evict_above_ = *budget_.bytes;
  LOG(INFO) << "The cache holds " << FormatSize(bytes) << " of at most "
            << FormatSize(*budget_.bytes);
  if (bytes > *budget_.bytes) Evict();
}

void FolderCache::Trim() {
  const absl::MutexLock lock(room_mutex_);
  if (evict_above_ >= 0 && used_bytes_ > *budget_.bytes) Evict();
}

void FolderCache::Evict() {
  const absl::MutexLock trees_lock(trees_mutex_);
  mutex_.lock();
  const std::set<std::string> leased(leases_.begin(), leases_.end());
  mutex_.unlock();
  Keep keep;
  for (const std::string& digest : leased) keep.Add(blobs_, digest, INT64_MAX);
  // With room to spare, so that the next job does not start another eviction.
  const int64_t slack = *budget_.bytes / 10;
  bool full = false;
  for (const LocalFile& folder : NewestFirst(root_ / "folders")) {
    if (leased.contains(folder.path)) continue;
    full = full || !keep.Add(blobs_, folder.path, *budget_.bytes - slack);
    if (!full) continue;
    DismantleTree(folder.source);
    const absl::MutexLock lock(mutex_);
    std::erase(shared_, folder.path);
  }
  blobs_.ForEachBlob([&](const std::string& digest) {
    if (!keep.Has(digest)) unlink(blobs_.PathOf(digest).c_str());
  });
  used_bytes_ = keep.bytes();
  evict_above_ =
      used_bytes_ > *budget_.bytes ? used_bytes_ + slack : *budget_.bytes;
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
    const std::string& digest, const BlobSource& blob_source) {
  if (absl::StatusOr<muster::v1::Manifest> manifest =
          blobs_.ReadManifest(digest);
      manifest.ok())
    return manifest;
  RETURN_IF_ERROR(At("its list of files", blob_source.fetch({digest})));
  {
    const absl::MutexLock lock(room_mutex_);
    used_bytes_ += OnDisk(SizeOrZero(blobs_.PathOf(digest)));
  }
  return blobs_.ReadManifest(digest);
}

std::vector<std::string> FolderCache::Reserve(
    const muster::v1::Manifest& manifest) {
  std::vector<std::string> missing;
  absl::flat_hash_set<std::string_view> seen;
  const absl::MutexLock lock(room_mutex_);
  for (const muster::v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() != muster::v1::FILE_KIND_REGULAR ||
        blobs_.Contains(entry.digest()) || !seen.insert(entry.digest()).second)
      continue;
    missing.push_back(entry.digest());
    used_bytes_ += OnDisk(entry.size_bytes());
  }
  if (evict_above_ >= 0 && used_bytes_ > evict_above_) Evict();
  return missing;
}

absl::Status FolderCache::FetchBlobs(const std::string& digest,
                                     const muster::v1::Manifest& manifest,
                                     const BlobSource& blob_source) {
  // Tasks that start together fetch once.
  const auto is_free = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !fetching_.contains(digest);
  };
  while (!mutex_.LockWhenWithTimeout(absl::Condition(&is_free),
                                     kInterruptionCheck)) {
    mutex_.unlock();
    if (blob_source.interrupted()) return absl::CancelledError();
  }
  fetching_.insert(digest);
  mutex_.unlock();
  const absl::Cleanup done = [&] {
    const absl::MutexLock lock(mutex_);
    fetching_.erase(digest);
  };
  const std::vector<std::string> missing = Reserve(manifest);
  if (missing.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(NameLostFile(blob_source.fetch(missing), manifest));
  for (const std::string& fetched : missing) Stamp(blobs_.PathOf(fetched));
  return absl::OkStatus();
}

absl::StatusOr<muster::v1::Manifest> FolderCache::Fetch(
    const std::string& digest, const BlobSource& blob_source) {
  RETURN_IF_ERROR(MarkUsed(digest));
  ASSIGN_OR_RETURN(muster::v1::Manifest manifest,
                   FetchManifest(digest, blob_source));
  RETURN_IF_ERROR(FetchBlobs(digest, manifest, blob_source));
  return manifest;
}

absl::StatusOr<Path> FolderCache::Share(const std::string& digest,
                                        const BlobSource& blob_source) {
  RETURN_IF_ERROR(MarkUsed(digest));
  {
    const absl::ReaderMutexLock lock(trees_mutex_);
    if (Path tree = FindIntactTree(digest); !tree.empty()) return tree;
  }
  ASSIGN_OR_RETURN(const muster::v1::Manifest manifest,
                   FetchManifest(digest, blob_source));
  IsUndamaged(blobs_, manifest,
              blob_source);  // So that any hashing is done without the lock.
  for (int repairs = 0; repairs < kMostRepairs; ++repairs) {
    RETURN_IF_ERROR(FetchBlobs(digest, manifest, blob_source));
    ASSIGN_OR_RETURN(Path tree, MakeTree(digest, manifest, blob_source));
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
                                           const BlobSource& blob_source) {
  const absl::MutexLock lock(trees_mutex_);
  if (Path tree = FindIntactTree(digest); !tree.empty()) return tree;
  mutex_.lock();
  const bool others_may_read = leases_.count(digest) > 1;
  mutex_.unlock();
  for (const std::string& damaged : NamesIn(FolderOf(digest))) {
    if (!others_may_read) DismantleTree(FolderOf(digest) / damaged);
  }
  if (!IsUndamaged(blobs_, manifest, blob_source)) return Path();
  Path tree = FolderOf(digest) / RandomHex(4);
  RETURN_IF_ERROR(BuildTree(blobs_, manifest, tree));
  NoteShared(digest);
  return tree;
}

Path FolderCache::FindIntactTree(const std::string& digest) {
  for (const std::string& name : NamesIn(FolderOf(digest))) {
    Path tree = FolderOf(digest) / name;
    if (!IsTreeIntact(tree)) continue;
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
