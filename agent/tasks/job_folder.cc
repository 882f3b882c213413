#include "agent/tasks/job_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "agent/supervisor/starter.h"

namespace muster::agent {
namespace {

// Two reruns of one job may want the same name.
absl::Mutex& NamesMutex() {
  static absl::Mutex mutex;
  return mutex;
}

// In one step, so that the task can always be found by its own name.
bool Exchange(const Path& a, const Path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) ==
         0;
}

}  // namespace

Path PlaceJobFolder(const NodeContext& node, const wire::Assignment& assignment,
                    const TaskDirectory& directory) {
  const std::string name = absl::StrCat(assignment.folder_id());
  if (node.protections.mounts_job_folder) return Path(kJobFolders) / name;
  Path folder = node.tasks_directory.parent_path() / "jobs" / name;
  const absl::MutexLock lock(NamesMutex());
  unlink(folder.c_str());  // Only a link can go, which a crash has left.
  if (MakeDirectories(folder.parent_path(), 0711).ok() &&
      symlink(folder.c_str(), folder.c_str()) == 0 &&
      Exchange(directory.root(), folder))
    return folder;
  return directory.root();
}

void ReclaimJobFolder(const TaskDirectory& directory) {
  std::error_code error;
  const Path folder = std::filesystem::read_symlink(directory.root(), error);
  const absl::MutexLock lock(NamesMutex());
  if (!error && Exchange(directory.root(), folder)) unlink(folder.c_str());
}

}  // namespace muster::agent
