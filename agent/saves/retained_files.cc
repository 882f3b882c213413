#include "agent/saves/retained_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string_view>

#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/cache/blob_store.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/local_tree.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kLifeOfSavedFiles = absl::Hours(1);
constexpr absl::Duration kTendInterval = absl::Seconds(10);
constexpr std::string_view kUnsavedPrefix = "unsaved-";
// Below this, fetching them again is quicker than keeping them.
constexpr int64_t kBytesWorthKeeping = 64 * kKiB;
constexpr int64_t kRoomEnough = 10 * kGiB;

// Returns whether any was worth it.
bool MoveIntoBlobs(const TaskDirectory& directory, const Entries& saved) {
  const ActingAs owner(directory.owner());
  std::optional<BlobStore> blobs;
  for (const auto& [path, entry] : saved) {
    if (entry.size_bytes() < kBytesWorthKeeping) continue;
    const absl::StatusOr<LocalFile> file = Inspect(directory.root() / path, "");
    if (!file.ok() || !file->IsRegular() || file->links != 1 ||
        file->modified_ns != entry.modified_ns())
      continue;
    if (!blobs) {
      absl::StatusOr<BlobStore> opened =
          BlobStore::Open(directory.SavedBlobs(), Durability::kSurvivesProcess);
      if (!opened.ok()) return false;
      blobs = *std::move(opened);
    }
    const Path blob = blobs->PathOf(entry.digest());
    if (MakeDirectories(blob.parent_path()).ok())
      rename(file->source.c_str(), blob.c_str());
  }
  return blobs.has_value();
}

bool MoveAndStamp(const Path& source, const Path& target) {
  return MakeDirectories(target.parent_path(), 0711).ok() &&
         RemoveTree(target).ok() &&
         rename(source.c_str(), target.c_str()) == 0 &&
         utimensat(AT_FDCWD, target.c_str(), nullptr, AT_SYMLINK_NOFOLLOW) == 0;
}

}  // namespace

void RetainedFiles::Keep(int64_t folder_id, const TaskDirectory& directory,
                         const Entries& saved) const {
  if (!saved.empty() && HasRoom() && MoveIntoBlobs(directory, saved))
    MoveAndStamp(directory.SavedBlobs(), PathOf(folder_id, directory));
}

void RetainedFiles::Take(int64_t folder_id,
                         const TaskDirectory& directory) const {
  rename(PathOf(folder_id, directory).c_str(), directory.SavedBlobs().c_str());
}

Path RetainedFiles::UnsavedPathOf(const TaskDirectory& directory) const {
  return root_ /
         absl::StrCat(kUnsavedPrefix, directory.root().filename().native());
}

void RetainedFiles::KeepUnsaved(const TaskDirectory& directory) const {
  const Path kept = UnsavedPathOf(directory);
  if (MoveAndStamp(directory.root(), kept))
    LOG(WARNING) << "Files that could not be stored are kept for "
                 << RoundedDuration(kLifeOfUnsavedFiles) << " in "
                 << kept.native();
}

void RetainedFiles::DeleteExpiredForever() const {
  for (;; absl::SleepFor(kTendInterval)) {
    WalkTree(root_, [&](const LocalFile& kept) {
      const absl::Duration age =
          absl::Now() - absl::FromUnixNanos(kept.modified_ns);
      // Under another name, so that no task takes it meanwhile.
      if (const Path expired = root_ / ("expired-" + RandomHex(4));
          (kept.path.starts_with(kUnsavedPrefix)
               ? age > kLifeOfUnsavedFiles
               : age > kLifeOfSavedFiles || !HasRoom()) &&
          rename(kept.source.c_str(), expired.c_str()) == 0)
        RemoveTree(expired).IgnoreError();
      return Walk::kSkipFolder;
    });
  }
}

Path RetainedFiles::PathOf(int64_t folder_id,
                           const TaskDirectory& directory) const {
  return root_ / absl::StrCat(folder_id, "-",
                              directory.owner() ? directory.owner()->uid : 0);
}

bool RetainedFiles::HasRoom() const {
  const DiskSpace disk = MeasureDisk(root_.parent_path());
  return disk.free_bytes > std::min(disk.bytes / 10, kRoomEnough);
}

}  // namespace muster::agent
