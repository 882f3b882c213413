#include "agent/supervisor/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/starter.h"
#include "common/base/status.h"

namespace muster::agent {

absl::Status MountSharedMemory(int64_t bytes) {
  // The size only caps it. What it holds counts as the task's memory.
  const std::string options =
      absl::StrCat("mode=1777,size=",
                   std::max(bytes, MeasureDisk(kSharedMemoryFolder).bytes));
  return mount("muster", kSharedMemoryFolder, "tmpfs", MS_NOSUID | MS_NODEV,
               options.c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError("mount", kSharedMemoryFolder);
}

absl::Status Scratch::Make(const Launch& launch) {
  absl::Status status = MakeTemporaryDirectory(launch);
  if (status.ok() && launch.own_shared_memory) {
    status = TakeOwnMounts() ? MountSharedMemory(launch.memory_share_bytes)
                             : ErrnoError("make", "a mount namespace");
    has_shared_memory_ = status.ok();
  }
  return status.ok() ? status : absl::ResourceExhaustedError(status.message());
}

absl::Status Scratch::MakeTemporaryDirectory(const Launch& launch) {
  const std::string& path = launch.temporary_directory;
  if (mkdir(path.c_str(), 0700) != 0) return ErrnoError("make", path);
  ASSIGN_OR_RETURN(temporary_directory_,
                   Open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  // systemd-tmpfiles deletes old files in /tmp, but not in a locked folder.
  flock(temporary_directory_.get(), LOCK_SH | LOCK_NB);
  const bool handed_over = launch.owner.name.empty() ||
                           fchown(temporary_directory_.get(), launch.owner.uid,
                                  launch.owner.gid) == 0;
  return handed_over ? absl::OkStatus() : ErrnoError("hand over", path);
}

void Scratch::FreeSharedMemory() {
  if (!std::exchange(has_shared_memory_, false)) return;
  // Unmounting is slow, and happens at the supervisor's exit in any case.
  if (const DiskSpace space = MeasureDisk(kSharedMemoryFolder);
      space.free_bytes < space.bytes)
    umount2(kSharedMemoryFolder, MNT_DETACH);
}

}  // namespace muster::agent
