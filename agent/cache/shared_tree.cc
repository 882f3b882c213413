#include "agent/cache/shared_tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "agent/cache/blob_store.h"
#include "agent/cache/stamp.h"
#include "common/base/file.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/local_tree.h"
#include "common/files/pieces.h"
#include "common/files/tree_writer.h"

namespace muster::agent {
namespace {

constexpr mode_t kReadable = 0444;
constexpr mode_t kExecutable = 0111;
constexpr int64_t kEntriesForThread = 1000;

// Returns whether it had to be copied.
absl::StatusOr<bool> PlaceFile(const BlobStore& blobs,
                               muster::v1::FileEntry entry, const Path& root,
                               TreeWriter& writer) {
  const std::string blob = blobs.PathOf(entry.digest());
  // Its names share a mode, so a blob is executable if any of them is.
  const bool executable = (entry.mode() & kExecutable) != 0;
  if (executable) chmod(blob.c_str(), kReadable | kExecutable);
  ASSIGN_OR_RETURN(const bool linked, writer.Link(entry, blob));
  Stamp(blob);
  if (linked) return false;
  entry.set_mode(executable ? kReadable | kExecutable : kReadable);
  ASSIGN_OR_RETURN(const UniqueFd file, writer.Create(entry));
  ASSIGN_OR_RETURN(const UniqueFd source, OpenRegularFile(blob));
  RETURN_IF_ERROR(CopyBytes(source.get(), file.get(), SizeOrZero(blob),
                            root / entry.path()));
  Stamp(file);
  return true;
}

}  // namespace

std::vector<std::string> CheckBlobs(const BlobStore& blobs,
                                    const muster::v1::Manifest& manifest) {
  std::vector<std::string> damaged;
  for (const muster::v1::FileEntry& entry : manifest.entries()) {
    if (entry.kind() != muster::v1::FILE_KIND_REGULAR) continue;
    const absl::StatusOr<LocalFile> blob =
        Inspect(blobs.PathOf(entry.digest()), "");
    if (!blob.ok() || IsStamped(*blob)) continue;
    if (blob->IsRegular() &&
        chmod(blob->source.c_str(), kReadable | (blob->mode & kExecutable)) ==
            0 &&
        DigestOfFile(blob->source).value_or("") == entry.digest()) {
      Stamp(blob->source);
    } else {
      RemoveTree(blob->source).IgnoreError();
      damaged.push_back(entry.path());
    }
  }
  return damaged;
}

absl::Status BuildTree(const BlobStore& blobs,
                       const muster::v1::Manifest& manifest, const Path& root) {
  RETURN_IF_ERROR(MakeDirectories(root, 0777));
  std::atomic<bool> any_copy = false;
  // Each thread has a stretch of its own, so that they seldom share a folder.
  const int64_t count = manifest.entries_size();
  const int64_t threads = std::clamp<int64_t>(count / kEntriesForThread, 1, 4);
  std::atomic<int64_t> next = 0;
  RETURN_IF_ERROR(RunInParallel(threads, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(TreeWriter writer, TreeWriter::Open(root));
    const int64_t part = next++;
    for (int64_t i = count * part / threads; i < count * (part + 1) / threads;
         ++i) {
      const muster::v1::FileEntry& entry =
          manifest.entries(static_cast<int>(i));
      if (entry.kind() == muster::v1::FILE_KIND_REGULAR) {
        ASSIGN_OR_RETURN(const bool copied,
                         PlaceFile(blobs, entry, root, writer));
        if (copied) any_copy = true;
      } else {
        RETURN_IF_ERROR(writer.Create(entry).status());
      }
    }
    return absl::OkStatus();
  }));
  WalkTree(root, [](const LocalFile& file) {
    if (file.IsDirectory()) chmod(file.source.c_str(), kReadable | kExecutable);
    if (!file.IsRegular()) Stamp(file.source);
    return Walk::kContinue;
  });
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(root, O_RDONLY));
  // After a power cut, no stamp may stand for lost bytes.
  if (any_copy && syncfs(folder.get()) != 0)
    return ErrnoError("flush", root.native());
  fchmod(folder.get(), kReadable | kExecutable);
  Stamp(folder);

  return absl::OkStatus();
}

std::optional<int64_t> MeasureIntactTree(const Path& root) {
  const absl::StatusOr<LocalFile> top = Inspect(root, "");
  // A name that is added or removed changes its folder.
  bool intact = top.ok() && IsStamped(*top);
  if (!intact) return std::nullopt;
  int64_t bytes = 0;
  const std::vector<absl::Status> errors =
      WalkTree(root, [&](const LocalFile& file) {
        bytes += file.size_bytes;
        intact = IsStamped(file);
        return intact ? Walk::kContinue : Walk::kStop;
      });
  if (!intact || !errors.empty()) return std::nullopt;
  return bytes;
}

void DismantleTree(const Path& root) {
  chmod(root.c_str(), 0700);
  WalkTree(root, [](const LocalFile& file) {
    if (file.IsDirectory()) chmod(file.source.c_str(), 0700);
    if (!file.IsRegular() || !IsStamped(file)) return Walk::kContinue;
    const absl::StatusOr<UniqueFd> blob = OpenRegularFile(file.source);
    if (blob.ok() && unlink(file.source.c_str()) == 0) Stamp(*blob);
    return Walk::kContinue;
  });
  RemoveTree(root).IgnoreError();
}

}  // namespace muster::agent
