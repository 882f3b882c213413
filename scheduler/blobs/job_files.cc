#include "scheduler/blobs/job_files.h"

#include <sys/statvfs.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

constexpr size_t kRememberedManifests = 4096;
constexpr int64_t kDiskReserveBytes = 64 * kMiB;

using EntriesByPath = std::map<std::string, v1::FileEntry, std::less<>>;

// Whether the entry can join the others: its path is new or means the same, and
// does not lead through a file or a link.
bool Agrees(const EntriesByPath& entries, const v1::FileEntry& entry) {
  const std::string_view path = entry.path();
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const auto folder = entries.find(path.substr(0, slash));
    if (folder != entries.end() &&
        folder->second.kind() != v1::FILE_KIND_DIRECTORY)
      return false;
  }
  const auto below = entries.lower_bound(entry.path() + "/");
  if (entry.kind() != v1::FILE_KIND_DIRECTORY && below != entries.end() &&
      IsWithin(below->first, path))
    return false;
  const auto same = entries.find(path);
  return same == entries.end() ||
         (same->second.kind() == entry.kind() &&
          same->second.digest() == entry.digest() &&
          same->second.link_target() == entry.link_target());
}

}  // namespace

absl::Status JobFiles::CheckComplete(const JobSpec& spec) {
  absl::Status status;
  if (!spec.code_digest.empty())
    status = At("the job's code", CheckManifest(spec.code_digest));
  for (const auto& [name, digest] : spec.inputs)
    status.Update(At("the input " + name, CheckManifest(digest)));
  return status.ok() ? status : absl::InvalidArgumentError(status.message());
}

absl::Status JobFiles::CheckManifest(const std::string& digest) {
  {
    const absl::MutexLock lock(mutex_);
    if (complete_manifests_.contains(digest)) return absl::OkStatus();
  }
  RETURN_IF_ERROR(blobs_.ReadCompleteManifest(digest).status());
  const absl::MutexLock lock(mutex_);
  if (complete_manifests_.size() >= kRememberedManifests)
    complete_manifests_.clear();
  complete_manifests_.insert(digest);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::FileEntry>> JobFiles::Outputs(
    const Attempt& attempt) const {
  EntriesByPath merged;
  for (const Task& task : attempt.tasks) {
    const std::string& digest = task.status.outputs_digest;
    if (digest.empty()) continue;
    ASSIGN_OR_RETURN(v1::Manifest manifest, blobs_.ReadManifest(digest));
    for (v1::FileEntry& entry : *manifest.mutable_entries()) {
      const std::string path = entry.path();
      for (std::string folder = task.grant.node; !Agrees(merged, entry);
           folder += '_') {
        entry.set_path(absl::StrCat(folder, "/", path));
      }
      merged.try_emplace(entry.path(), entry);
    }
  }
  std::vector<v1::FileEntry> entries;
  entries.reserve(merged.size());
  for (auto& [path, entry] : merged) entries.push_back(std::move(entry));
  return entries;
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
