#include "scheduler/blobs/object_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/local_tree.h"

namespace muster::scheduler {
namespace {

class FolderStore final : public ObjectStore {
 public:
  explicit FolderStore(Path root) : root_(std::move(root)) {}

  absl::Status Put(PackId id, std::string_view bytes,
                   std::string_view /*digest*/) override {
    const Path path = root_ / NameOfPack(id);
    RETURN_IF_ERROR(MakeFolder(path.parent_path()));
    ASSIGN_OR_RETURN(const UniqueFd file,
                     Open(path, O_WRONLY | O_CREAT | O_EXCL, 0400));
    absl::Status status = WriteAll(file.get(), bytes, path);
    if (status.ok() && fdatasync(file.get()) != 0)
      status = ErrnoError("flush", path.native());
    if (status.ok()) return Sync(path.parent_path());
    unlink(path.c_str());
    return status;
  }

  absl::Status Get(PackId id, int64_t offset, int64_t size_bytes,
                   std::string& bytes) const override {
    const Path path = root_ / NameOfPack(id);
    ASSIGN_OR_RETURN(const UniqueFd file, Open(path, O_RDONLY));
    // In the caller's buffer, since fresh pages cost more than the copy.
    const size_t start = bytes.size();
    bytes.resize(start + size_bytes);
    const ssize_t got = pread(file.get(), &bytes[start], size_bytes, offset);
    if (got == size_bytes) return absl::OkStatus();
    bytes.resize(start);
    return got < 0 ? ErrnoError("read", path.native())
                   : absl::NotFoundError(path.native() + " is too short");
  }

  absl::Status Remove(std::span<const PackId> ids) override {
    for (const PackId id : ids) {
      const Path path = root_ / NameOfPack(id);
      if (unlink(path.c_str()) != 0 && errno != ENOENT)
        return ErrnoError("delete", path.native());
    }
    return absl::OkStatus();
  }

  absl::Status ForEach(
      absl::FunctionRef<void(PackId, int64_t)> visit) const override {
    const std::vector<absl::Status> errors =
        WalkTree(root_, [&](const LocalFile& file) {
          if (const std::optional<PackId> id = PackOfName(file.path))
            visit(*id, file.size_bytes);
          return Walk::kContinue;
        });
    return errors.empty() ? absl::OkStatus() : errors.front();
  }

 private:
  absl::Status MakeFolder(const Path& folder) {
    const absl::MutexLock lock(mutex_);
    if (folder == last_folder_) return absl::OkStatus();
    RETURN_IF_ERROR(MakeDirectories(folder));
    RETURN_IF_ERROR(Sync(root_));
    last_folder_ = folder;
    return absl::OkStatus();
  }

  const Path root_;
  absl::Mutex mutex_;
  Path last_folder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::string NameOfPack(PackId id) {
  return absl::StrFormat("%x/%08x", id >> 32, id & 0xffffffff);
}

std::optional<PackId> PackOfName(std::string_view name) {
  PackId id = 0;
  return absl::SimpleHexAtoi(absl::StrReplaceAll(name, {{"/", ""}}), &id) &&
                 NameOfPack(id) == name
             ? std::optional(id)
             : std::nullopt;
}

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenFolderStore(const Path& root) {
  if (!Exists(root / kPacksMarker)) {
    RETURN_IF_ERROR(MakeDirectories(root));
    RETURN_IF_ERROR(ReplaceFile(root / kPacksMarker, kPacksFormat,
                                Durability::kSurvivesPowerCut));
    RETURN_IF_ERROR(Sync(root.parent_path()));
  }
  return std::make_unique<FolderStore>(root);
}

}  // namespace muster::scheduler
