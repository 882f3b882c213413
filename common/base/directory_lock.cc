#include "common/base/directory_lock.h"

#include <fcntl.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster {
namespace {

struct flock WholeFile() {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

absl::StatusOr<UniqueFd> LockDirectory(const Path& directory) {
  RETURN_IF_ERROR(MakeDirectories(directory));
  ASSIGN_OR_RETURN(UniqueFd fd, Open(directory / "lock", O_RDWR | O_CREAT));
  struct flock lock = WholeFile();
  if (fcntl(fd.get(), F_SETLK, &lock) == 0) return fd;
  if (errno != EAGAIN && errno != EACCES)
    return ErrnoError("lock", directory.native());
  return absl::AlreadyExistsError(
      absl::StrCat(directory.native(), " is in use by process ",
                   LockHolder(directory).value_or(0),
                   "; stop that one first, or give another --state-dir"));
}

std::optional<pid_t> LockHolder(const Path& directory) {
  const absl::StatusOr<UniqueFd> fd = Open(directory / "lock", O_RDONLY);
  struct flock lock = WholeFile();
  if (!fd.ok() || fcntl(fd->get(), F_GETLK, &lock) != 0 ||
      lock.l_type == F_UNLCK)
    return std::nullopt;
  return lock.l_pid;
}

}  // namespace muster
