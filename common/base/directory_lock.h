// Keeps a daemon's state directory to one process, and tells others which.

#ifndef MUSTER_COMMON_BASE_DIRECTORY_LOCK_H_
#define MUSTER_COMMON_BASE_DIRECTORY_LOCK_H_

#include <sys/types.h>

#include <optional>

#include "absl/status/statusor.h"
#include "common/base/file.h"

namespace muster {

// Makes the directory and locks it until the descriptor closes or the process
// dies. ALREADY_EXISTS, with the holder's pid, if another process has it.
absl::StatusOr<UniqueFd> LockDirectory(const Path& directory);

// The process that holds the lock now. Unlike a pid file, it is never stale.
// The holder itself must not ask: POSIX would drop its lock.
std::optional<pid_t> LockHolder(const Path& directory);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_DIRECTORY_LOCK_H_
