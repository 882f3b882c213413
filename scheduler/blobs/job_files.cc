#include "scheduler/blobs/job_files.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"
#include "scheduler/blobs/pack_writer.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

constexpr size_t kRememberedManifests = 4096;
// Far below the time for which a collection spares what is recent.
constexpr absl::Duration kClaimLife = absl::Hours(1);
// Reading the list of so few costs next to nothing.
constexpr int64_t kFewFiles = 200;

}  // namespace

absl::StatusOr<FolderSize> JobFiles::ClaimFolder(const std::string& digest) {
  const absl::Time now = absl::Now();
  {
    const absl::MutexLock lock(mutex_);
    const auto known = claimed_folders_.find(digest);
    if (known != claimed_folders_.end() &&
        absl::AbsDuration(now - known->second.time) < kClaimLife)
      return known->second.size;
  }
  blobs_.Claim(digest);
  const absl::StatusOr<v1::Manifest> manifest = blobs_.ReadManifest(digest);
  if (absl::IsDataLoss(manifest.status()))
    return absl::NotFoundError(manifest.status().message());
  RETURN_IF_ERROR(manifest.status());
  FolderSize size = {.bytes = BytesIn(*manifest)};
  if (manifest->has_bucket()) size.bucket_owner = manifest->bucket().owner();
  for (const v1::FileEntry& entry : manifest->entries()) {
    if (entry.kind() != v1::FILE_KIND_REGULAR) continue;
    if (!manifest->has_bucket() && !blobs_.Claim(entry.digest()))
      return MissingBlobError(entry);
    ++size.files;
  }
  const absl::MutexLock lock(mutex_);
  if (claimed_folders_.size() >= kRememberedManifests) claimed_folders_.clear();
  claimed_folders_[digest] = {size, now};
  return size;
}

absl::StatusOr<FolderSize> JobFiles::TakeFolder(const std::string& holder,
                                                const std::string& digest) {
  ASSIGN_OR_RETURN(const FolderSize size, ClaimFolder(digest));
  holds_.Release(holder, {&digest, 1});
  // A large folder that has not changed is held by its manifest alone.
  if (const size_t held = holds_.Count(holder);
      held > 1 || (held == 1 && size.files < kFewFiles))
    ReleaseFolder(holder, digest,
                  blobs_.ReadManifest(digest).value_or(v1::Manifest()));
  return size;
}

void JobFiles::ReleaseFolder(const std::string& holder,
                             const std::string& digest,
                             const v1::Manifest& manifest) {
  std::vector<std::string> digests;
  const auto add = [&](const std::string& part) { digests.push_back(part); };
  blobs_.ForEachPart(digest, add);
  for (const v1::FileEntry& entry : manifest.entries())
    blobs_.ForEachPart(entry.digest(), add);
  holds_.Release(holder, digests);
}

absl::StatusOr<std::string> JobFiles::AddFolder(const v1::Manifest& manifest,
                                                JobId job) {
  // One that is lost is named when it is read.
  for (const v1::FileEntry& entry : manifest.entries())
    blobs_.Claim(entry.digest(), job);
  PackWriter writer(blobs_, job);
  ASSIGN_OR_RETURN(const HashedBlob blob,
                   writer.AddBytes(manifest.SerializeAsString()));
  RETURN_IF_ERROR(writer.Commit());
  return blob.digest;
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
  blobs_.index().BeginCollection();
  return begin();
}

absl::Status MissingBlobError(const v1::FileEntry& entry) {
  return absl::NotFoundError(absl::StrCat(
      "the blob of '", Printable(entry.path()), "' has not been uploaded"));
}

}  // namespace muster::scheduler
