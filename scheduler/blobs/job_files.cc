#include "scheduler/blobs/job_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "absl/container/flat_hash_set.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/files/blob_writer.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kRememberedManifests = 4096;
// Far below the time for which a collection spares what is recent.
constexpr absl::Duration kClaimLife = absl::Hours(1);
constexpr int64_t kDiskReserveBytes = 64 * kMiB;

}  // namespace

bool JobFiles::Claim(std::string_view digest) {
  const absl::ReaderMutexLock lock(removal_mutex_);
  return IsDigest(digest) &&
         (utimensat(AT_FDCWD, blobs_.PathOf(digest).c_str(), nullptr, 0) == 0 ||
          (errno != ENOENT && blobs_.Contains(digest)));
}

absl::StatusOr<FolderSize> JobFiles::ClaimFolder(const std::string& digest) {
  const absl::Time now = absl::Now();
  {
    const absl::MutexLock lock(mutex_);
    const auto known = claimed_folders_.find(digest);
    if (known != claimed_folders_.end() &&
        absl::AbsDuration(now - known->second.time) < kClaimLife)
      return known->second.size;
  }
  Claim(digest);
  const absl::StatusOr<v1::Manifest> manifest = blobs_.ReadManifest(digest);
  if (absl::IsDataLoss(manifest.status()))
    return absl::NotFoundError(manifest.status().message());
  RETURN_IF_ERROR(manifest.status());
  FolderSize size = {.bytes = BytesIn(*manifest)};
  for (const v1::FileEntry& entry : manifest->entries()) {
    if (entry.kind() != v1::FILE_KIND_REGULAR) continue;
    if (!Claim(entry.digest())) return MissingBlobError(entry);
    ++size.files;
  }
  const absl::MutexLock lock(mutex_);
  if (claimed_folders_.size() >= kRememberedManifests) claimed_folders_.clear();
  claimed_folders_[digest] = {size, now};
  return size;
}

absl::StatusOr<std::string> JobFiles::AddFolder(const Entries& entries,
                                                const BlobStore& from) {
  BlobWriter writer(blobs_);
  absl::flat_hash_set<std::string_view> seen;
  for (const auto& [path, entry] : entries) {
    if (entry.kind() != v1::FILE_KIND_REGULAR ||
        !seen.insert(entry.digest()).second || Claim(entry.digest()))
      continue;
    // One that is lost is named when it is read.
    writer.AddLink(entry.digest(), from);
  }
  const v1::BlobChunk manifest = ChunkOfManifest(entries);
  if (!Claim(manifest.digest())) RETURN_IF_ERROR(writer.Add(manifest));
  RETURN_IF_ERROR(writer.Commit());
  return manifest.digest();
}

absl::Status JobFiles::AfterRead(absl::Status status) {
  if (absl::IsDataLoss(status)) {
    LOG(ERROR) << "A stored file is lost: " << status.message();
    ForgetClaims();
  }
  return status;
}

void JobFiles::ForgetClaims() {
  const absl::MutexLock lock(mutex_);
  claimed_folders_.clear();
}

absl::Status JobFiles::BeginCollection(
    absl::FunctionRef<absl::Status()> begin) {
  const absl::MutexLock lock(collection_guard_mutex_);
  ForgetClaims();
  return begin();
}

bool JobFiles::RemoveIfOlder(std::string_view digest, absl::Time cutoff,
                             bool dry_run) {
  const std::string path = blobs_.PathOf(digest);
  const absl::MutexLock lock(removal_mutex_);
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 &&
         absl::TimeFromTimespec(info.st_mtim) < cutoff &&
         (dry_run || unlink(path.c_str()) == 0);
}

v1::BlobChunk ChunkOfManifest(const Entries& entries) {
  v1::BlobChunk whole;
  whole.set_data(ToManifest(entries).SerializeAsString());
  whole.set_digest(DigestOf(whole.data()));
  whole.set_last(true);
  return whole;
}

absl::Status CheckDiskReserve(const Path& directory, int64_t wanted_bytes) {
  struct statvfs disk = {};
  if (statvfs(directory.c_str(), &disk) != 0)
    return ErrnoError("measure the disk of", directory.native());
  const auto free_bytes = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  if (free_bytes >= kDiskReserveBytes + wanted_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the scheduler's disk has only ", FormatSize(free_bytes),
                   " free, at ", directory.native(),
                   "; it takes files and logs again once there is room"));
}

}  // namespace muster::scheduler
