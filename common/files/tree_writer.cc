#include "common/files/tree_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <ranges>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/manifest.h"

namespace muster {

absl::StatusOr<TreeWriter> TreeWriter::Open(Path root) {
  RETURN_IF_ERROR(MakeDirectories(root, 0777));
  ASSIGN_OR_RETURN(UniqueFd fd, muster::Open(root, O_RDONLY | O_DIRECTORY));
  return TreeWriter(std::move(root), std::move(fd));
}

absl::StatusOr<UniqueFd> TreeWriter::Create(const v1::FileEntry& entry) {
  RETURN_IF_ERROR(ValidateEntry(entry));
  const Path path = entry.path();
  if (entry.kind() == v1::FILE_KIND_DIRECTORY) {
    RETURN_IF_ERROR(Descend(path).status());
    folder_modes_.emplace_back(path, entry.mode());
    return UniqueFd();
  }
  ASSIGN_OR_RETURN(const int folder, ParentOf(entry.path()));
  const Path name = path.filename();
  const std::string shown = root_ / path;
  if (unlinkat(folder, name.c_str(), 0) != 0 && errno != ENOENT)
    return ErrnoError("replace", shown);
  if (entry.kind() == v1::FILE_KIND_LINK) {
    if (symlinkat(entry.link_target().c_str(), folder, name.c_str()) != 0)
      return ErrnoError("create", shown);
    return UniqueFd();
  }
  UniqueFd file(openat(folder, name.c_str(),
                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid()) return ErrnoError("create", shown);
  fchmod(file.get(), entry.mode());  // Some file systems have no modes.
  return file;
}

absl::StatusOr<bool> TreeWriter::Link(const v1::FileEntry& entry,
                                      const std::string& source) {
  RETURN_IF_ERROR(ValidateEntry(entry));
  const std::string& path = entry.path();
  ASSIGN_OR_RETURN(const int folder, ParentOf(path));
  return linkat(AT_FDCWD, source.c_str(), folder, &path[path.rfind('/') + 1],
                0) == 0;
}

absl::Status TreeWriter::Move(const Path& source, const std::string& path) {
  RETURN_IF_ERROR(ValidatePath(path));
  ASSIGN_OR_RETURN(const int folder, ParentOf(path));
  return renameat(AT_FDCWD, source.c_str(), folder,
                  Path(path).filename().c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError("replace", (root_ / path).native());
}

absl::Status TreeWriter::Finish() {
  for (const auto& [path, mode] : std::views::reverse(folder_modes_)) {
    ASSIGN_OR_RETURN(const UniqueFd folder, Descend(path));
    fchmod(folder.get(), mode);
  }
  return absl::OkStatus();
}

absl::StatusOr<int> TreeWriter::ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return root_fd_.get();
  if (path.substr(0, slash) != parent_) {
    ASSIGN_OR_RETURN(parent_fd_, Descend(path.substr(0, slash)));
    parent_ = path.substr(0, slash);
  }
  return parent_fd_.get();
}

absl::StatusOr<UniqueFd> TreeWriter::Descend(const Path& folder) const {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  UniqueFd current(openat(root_fd_.get(), ".", kFlags));
  for (const Path& part : folder) {
    UniqueFd next(openat(current.get(), part.c_str(), kFlags));
    if (!next.valid() && errno == ENOENT &&
        (mkdirat(current.get(), part.c_str(), 0777) == 0 || errno == EEXIST)) {
      next = UniqueFd(openat(current.get(), part.c_str(), kFlags));
    }
    if (!next.valid() && (errno == ELOOP || errno == ENOTDIR)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot make the folder ", (root_ / folder).native(), ": '",
          part.native(), "' is a link or a file there; move it away"));
    }
    if (!next.valid())
      return ErrnoError("make the folder", (root_ / folder).native());
    current = std::move(next);
  }
  return current;
}

}  // namespace muster
