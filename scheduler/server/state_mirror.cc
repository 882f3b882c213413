#include "scheduler/server/state_mirror.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/local_tree.h"
#include "scheduler/auth/authority.h"
#include "scheduler/auth/tokens.h"

namespace muster::scheduler {
namespace {

constexpr char kAuditPrefix[] = "audit/";

// So that names sort as their offsets do.
std::string OffsetInName(int64_t offset) {
  return absl::StrFormat("%016d", offset);
}

absl::StatusOr<std::optional<std::string>> ReadIfThere(const Path& path) {
  if (!Exists(path)) return std::nullopt;
  return ReadFile(path, kMiB);
}

absl::Status WriteOrRemove(const Path& path,
                           const std::optional<std::string>& content) {
  if (!content) return RemoveTree(path);
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, *content, Durability::kSurvivesPowerCut);
}

}  // namespace

absl::Status StateMirror::SyncKeys() {
  for (const std::string name :
       {"tls/ca.pem", "tls/ca.key", kAdminTokenFile, kAgentTokenFile}) {
    const std::string property = "key/" + name;
    ASSIGN_OR_RETURN(const auto own, ReadIfThere(layout_.root / name));
    ASSIGN_OR_RETURN(const auto agreed, ReadIfThere(notes_ / name));
    ASSIGN_OR_RETURN(std::optional<std::string> shared,
                     catalog_.FindProperty({}, property));
    if (own != agreed && (agreed || !shared)) {
      shared = own;
      RETURN_IF_ERROR(catalog_.PutProperty({{}, property, shared}));
    } else if (own != shared) {
      RETURN_IF_ERROR(WriteOrRemove(layout_.root / name, shared));
      // The old authority has signed it.
      RETURN_IF_ERROR(RemoveTree(Authority(layout_.Tls()).SchedulerFile()));
    }
    if (agreed != shared) RETURN_IF_ERROR(WriteOrRemove(notes_ / name, shared));
  }
  return absl::OkStatus();
}

absl::Status StateMirror::PullAudit() {
  const Path path = layout_.Audit();
  const std::pair<std::string, std::string> ends =
      absl::StrSplit(ReadFile(notes_ / "audit-end", kKiB).value_or(""), ' ');
  database_end_ = ParseInteger(ends.first, 0, INT64_MAX).value_or(0);
  file_end_ = ParseInteger(ends.second, 0, SizeOrZero(path)).value_or(0);
  ASSIGN_OR_RETURN(
      const std::vector<Property> segments,
      catalog_.ListProperties({}, kAuditPrefix, OffsetInName(database_end_)));
  std::string others;
  for (const Property& segment : segments) others += *segment.value;
  ASSIGN_OR_RETURN(audit_, Open(path, O_RDWR | O_CREAT));
  ASSIGN_OR_RETURN(std::string own,
                   ReadAt(audit_.get(), file_end_, INT64_MAX, path));
  if (!own.starts_with(others)) {
    // Lines that this one logged just before it fell come after the others'.
    const auto same = std::ranges::mismatch(own, others).in1 - own.begin();
    own.erase(0, std::string_view(own).substr(0, same).rfind('\n') + 1);
    if (lseek(audit_.get(), file_end_, SEEK_SET) < 0)
      return ErrnoError("write", path.native());
    RETURN_IF_ERROR(WriteAll(audit_.get(), others + own, path));
    RETURN_IF_ERROR(Sync(path));
  }
  return NoteMirrored(std::ssize(others));
}

absl::Status StateMirror::PushAudit() {
  const Path path = layout_.Audit();
  struct stat held = {};
  if (fstat(audit_.get(), &held) != 0) return ErrnoError("read", path.native());
  const absl::StatusOr<LocalFile> named = Inspect(path, "");
  if (held.st_size < file_end_) file_end_ = 0;
  while (true) {
    ASSIGN_OR_RETURN(const std::string bytes,
                     ReadAt(audit_.get(), file_end_, kMiB, path));
    if (bytes.empty()) break;
    RETURN_IF_ERROR(catalog_.PutProperty(
        {{}, kAuditPrefix + OffsetInName(database_end_), bytes}));
    RETURN_IF_ERROR(NoteMirrored(std::ssize(bytes)));
  }
  if (!named.ok() || named->inode == held.st_ino) return absl::OkStatus();
  ASSIGN_OR_RETURN(audit_, Open(path, O_RDONLY));
  file_end_ = 0;
  return NoteMirrored(0);
}

absl::Status StateMirror::NoteMirrored(int64_t bytes) {
  database_end_ += bytes;
  file_end_ += bytes;
  RETURN_IF_ERROR(MakeDirectories(notes_));
  return ReplaceFile(notes_ / "audit-end",
                     absl::StrCat(database_end_, " ", file_end_),
                     Durability::kSurvivesProcess);
}

}  // namespace muster::scheduler
