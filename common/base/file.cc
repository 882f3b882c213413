#include "common/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster {
namespace {

const Path* confinement = nullptr;

// Sets errno if not.
bool IsInReach(const Path& path) {
  if (confinement == nullptr ||
      std::ranges::mismatch(*confinement, Absolute(path)).in1 ==
          confinement->end())
    return true;
  errno = ENOENT;
  return false;
}

// `path` is for the error.
absl::Status RemoveAt(int parent, const std::string& name, const Path& path,
                      int depth) {
  constexpr int kDeepest = 2048;
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT)
    return absl::OkStatus();
  if (errno != EISDIR) return ErrnoError("remove", path.native());
  if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0)
    return absl::OkStatus();
  const UniqueFd folder(openat(parent, name.c_str(),
                               O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder.valid() || depth == kDeepest)
    return ErrnoError("remove", path.native());
  const std::string opened = absl::StrCat("/proc/self/fd/", folder.get());
  chmod(opened.c_str(), 0700);
  absl::Status status;
  for (const std::string& child : NamesIn(opened))
    status.Update(RemoveAt(folder.get(), child,
                           absl::StrCat(path.native(), "/", child), depth + 1));
  RETURN_IF_ERROR(status);
  return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0
             ? absl::OkStatus()
             : ErrnoError("remove", path.native());
}

}  // namespace

void ConfineFilesTo(const Path& root) { confinement = new Path(root); }

absl::StatusOr<UniqueFd> Open(const Path& path, int flags, mode_t mode) {
  UniqueFd fd(IsInReach(path) ? open(path.c_str(), flags | O_CLOEXEC, mode)
                              : -1);
  if (!fd.valid())
    return ErrnoError((flags & O_CREAT) != 0 ? "create" : "open",
                      path.native());
  return fd;
}

absl::StatusOr<UniqueFd> OpenRegularFile(const Path& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  struct stat info = {};
  if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.native(), " is not a regular file"));
  }
  return fd;
}

absl::StatusOr<std::string> ReadAt(int fd, int64_t offset, int64_t limit,
                                   const Path& path) {
  std::string bytes;
  RETURN_IF_ERROR(ReadInto(fd, offset, limit, path, bytes));
  return bytes;
}

absl::Status ReadInto(int fd, int64_t offset, int64_t limit, const Path& path,
                      std::string& bytes) {
  struct stat info = {};
  if (fstat(fd, &info) != 0) return ErrnoError("read", path.native());
  bytes.resize(std::clamp<int64_t>(info.st_size - offset, 0, limit));
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count =
        pread(fd, bytes.data() + filled, bytes.size() - filled,
              offset + static_cast<int64_t>(filled));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoError("read", path.native());
    if (count == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return absl::OkStatus();
}

absl::Status WriteAll(int fd, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0 &&
        errno == EAGAIN) {  // Whoever shares it has made it non-blocking.
      pollfd output = {fd, POLLOUT, 0};
      poll(&output, 1, -1);
      continue;
    }
    if (count < 0) return ErrnoError("write", path.native());
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status CopyBytes(int from, int to, int64_t count, const Path& path) {
  // Where files can share blocks, this is instant.
  for (int64_t left = count; left > 0;) {
    const ssize_t copied = copy_file_range(from, nullptr, to, nullptr, left, 0);
    if (copied == 0) return absl::AbortedError("it shrank while it was copied");
    if (copied < 0) return ErrnoError("copy it to", path.native());
    left -= copied;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const Path& path, int64_t limit) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(path, O_RDONLY));
  std::string content;
  std::array<char, 16 * kKiB> buffer;
  while (std::ssize(content) <= limit) {
    const ssize_t count = read(fd.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoError("read", path.native());
    if (count == 0) return content;
    content.append(buffer.data(), count);
  }
  return absl::OutOfRangeError(absl::StrCat(
      path.native(), " is larger than the limit of ", FormatSize(limit)));
}

absl::Status ReplaceFile(const Path& path, std::string_view content,
                         Durability durability) {
  const bool sync = durability == Durability::kSurvivesPowerCut;
  const Path draft = path.native() + ".new";
  ASSIGN_OR_RETURN(const UniqueFd fd,
                   Open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
  RETURN_IF_ERROR(WriteAll(fd.get(), content, draft));
  if (sync && fdatasync(fd.get()) != 0)
    return ErrnoError("flush", draft.native());
  if (rename(draft.c_str(), path.c_str()) != 0)
    return ErrnoError("replace", path.native());
  return sync ? Sync(path.parent_path()) : absl::OkStatus();
}

absl::Status Sync(const Path& path) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(path, O_RDONLY));
  return fsync(fd.get()) == 0 ? absl::OkStatus()
                              : ErrnoError("flush", path.native());
}

absl::Status MakeDirectories(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0) return absl::OkStatus();
  if (errno == ENOENT && path.has_parent_path() && path.parent_path() != path) {
    RETURN_IF_ERROR(MakeDirectories(path.parent_path(), mode));
    if (mkdir(path.c_str(), mode) == 0) return absl::OkStatus();
  }
  const absl::Status error = ErrnoError("make the folder", path.native());
  return IsDirectory(path) ? absl::OkStatus() : error;
}

absl::StatusOr<std::vector<std::string>> ListDirectory(const Path& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()),
                                                   closedir);
  if (folder == nullptr) return ErrnoError("list", path.native());
  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return ErrnoError("list", path.native());
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> NamesIn(const Path& path) {
  return ListDirectory(path).value_or(std::vector<std::string>());
}

absl::Status RemoveTree(const Path& path) {
  return RemoveAt(AT_FDCWD, path.native(), path, /*depth=*/0);
}

bool Exists(const Path& path) {
  return IsInReach(path) &&
         faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) == 0;
}

bool IsDirectory(const Path& path) {
  struct stat info = {};
  return IsInReach(path) && stat(path.c_str(), &info) == 0 &&
         S_ISDIR(info.st_mode);
}

int64_t SizeOrZero(const Path& path) {
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 ? info.st_size : 0;
}

int64_t TreeBytes(const Path& path) {
  struct stat info = {};
  if (lstat(path.c_str(), &info) != 0) return 0;
  if (!S_ISDIR(info.st_mode)) return S_ISREG(info.st_mode) ? info.st_size : 0;
  int64_t bytes = 0;
  for (const std::string& name : NamesIn(path)) bytes += TreeBytes(path / name);
  return bytes;
}

DiskSpace MeasureDisk(const Path& path) {
  struct statvfs disk = {};
  if (statvfs(path.c_str(), &disk) != 0) return {};
  return {static_cast<int64_t>(disk.f_blocks * disk.f_frsize),
          static_cast<int64_t>(disk.f_bavail * disk.f_frsize)};
}

Path Absolute(const Path& path) {
  std::error_code error;
  Path absolute = std::filesystem::absolute(path, error);
  if (Path resolved = std::filesystem::weakly_canonical(absolute, error);
      !error)
    absolute = std::move(resolved);
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

}  // namespace muster
