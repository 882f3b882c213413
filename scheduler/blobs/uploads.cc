#include "scheduler/blobs/uploads.h"

#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kRememberedFolders = 4096;
constexpr int kUploadsToAPage = 10'000;

// No user's name has a colon.
std::string QueueAsOwner(const std::string& queue) { return "queue:" + queue; }

}  // namespace

absl::Status Uploads::Add(std::vector<Upload> uploads) {
  std::vector<Upload> added;
  for (Upload& upload : uploads) {
    ASSIGN_OR_RETURN(const bool known, Has(upload.owner, upload.digest));
    if (!known) added.push_back(std::move(upload));
  }
  if (added.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(catalog_.AddUploads(added));
  // Two streams with one blob count it twice, until the next pruning.
  const absl::MutexLock lock(mutex_);
  for (const Upload& upload : added) {
    if (const auto total = bytes_by_owner_.find(upload.owner);
        total != bytes_by_owner_.end())
      total->second += upload.bytes;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Uploads::Has(const std::string& owner,
                                  const std::string& digest) {
  return catalog_.HasUpload(owner, digest);
}

absl::StatusOr<bool> Uploads::HasFolder(const std::string& owner,
                                        const std::string& digest) {
  {
    const absl::MutexLock lock(mutex_);
    if (whole_folders_.contains({owner, digest})) return true;
  }
  ASSIGN_OR_RETURN(const bool has_list, Has(owner, digest));
  if (!has_list) return false;
  const absl::StatusOr<v1::Manifest> manifest = blobs_.ReadManifest(digest);
  if (absl::IsNotFound(manifest.status()) ||
      absl::IsDataLoss(manifest.status()))
    return false;
  RETURN_IF_ERROR(manifest.status());
  for (const std::string& blob : DigestsIn(*manifest)) {
    ASSIGN_OR_RETURN(const bool has_blob, Has(owner, blob));
    if (!has_blob) return false;
  }
  const absl::MutexLock lock(mutex_);
  if (whole_folders_.size() >= kRememberedFolders) whole_folders_.clear();
  whole_folders_.emplace(owner, digest);
  return true;
}

absl::Status Uploads::ShareWithQueue(const std::string& queue,
                                     const std::string& digest) {
  return Add({{QueueAsOwner(queue), digest}});
}

absl::StatusOr<bool> Uploads::IsSharedWithQueue(const std::string& queue,
                                                const std::string& digest) {
  return Has(QueueAsOwner(queue), digest);
}

absl::Status Uploads::Reserve(const std::string& owner, int64_t more_bytes) {
  const absl::MutexLock lock(mutex_);
  if (!bytes_by_owner_.contains(owner)) {
    ASSIGN_OR_RETURN(const int64_t bytes, catalog_.UploadedBytes(owner));
    bytes_by_owner_[owner] = bytes;
  }
  if (bytes_by_owner_[owner] + arriving_bytes_[owner] + more_bytes <=
      limit_bytes_) {
    arriving_bytes_[owner] += more_bytes;
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      owner, " would pass the limit of ", FormatSize(limit_bytes_),
      " of stored code, data and outputs; `muster storage` lists the largest, "
      "and "
      "`muster remove` frees them; or ask an admin to raise --user-storage"));
}

void Uploads::Release(const std::string& owner, int64_t reserved_bytes) {
  const absl::MutexLock lock(mutex_);
  arriving_bytes_[owner] -= reserved_bytes;
}

absl::Status Uploads::Prune() {
  for (Upload last;;) {
    ASSIGN_OR_RETURN(std::vector<Upload> page,
                     catalog_.ListUploads(last, kUploadsToAPage));
    if (page.empty()) break;
    last = page.back();
    std::erase_if(page, [&](const Upload& upload) {
      return blobs_.Contains(upload.digest);
    });
    if (!page.empty()) RETURN_IF_ERROR(catalog_.RemoveUploads(page));
  }
  const absl::MutexLock lock(mutex_);
  bytes_by_owner_.clear();
  whole_folders_.clear();
  return absl::OkStatus();
}

}  // namespace muster::scheduler
