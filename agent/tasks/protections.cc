#include "agent/tasks/protections.h"

#include <unistd.h>

#include <thread>

#include "agent/supervisor/scratch.h"
#include "agent/supervisor/starter.h"
#include "agent/supervisor/task_cgroups.h"
#include "common/base/process.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// Returns `parent` if a task's cgroup of that kind works there.
Path TryParent(const Path& parent, std::string Launch::* cgroup) {
  if (parent.empty()) return {};
  Launch launch = {.memory_limit_bytes = kGiB};
  launch.*cgroup = parent / ("probe-" + RandomHex(4));
  return TaskCgroups(launch).status().ok() ? parent : Path();
}

bool CanMount(absl::FunctionRef<absl::Status()> mount) {
  bool can = false;
  // The namespace is that thread's alone, and ends with it.
  std::thread([&] { can = TakeOwnMounts() && mount().ok(); }).join();
  return can;
}

}  // namespace

Cgroups CgroupsBelowOwn() {
  Cgroups own = CgroupsOf(getpid());
  Cgroups parents;
  for (const char* controller : {"memory", "cpu", kUnified}) {
    const Path& cgroup = own[controller];
    if (cgroup.empty() || access((cgroup / "cgroup.procs").c_str(), W_OK) != 0)
      continue;
    if (IsUnified(cgroup)) HandDownControllers(cgroup);
    parents[controller] = cgroup / "muster-jobs";
  }
  return parents;
}

Protections FindProtections(Cgroups parents, bool wants_fence) {
  const Path& unified = parents[kUnified];
  if (!unified.empty() && MakeDirectories(unified, 0755).ok())
    HandDownControllers(unified);
  const auto parent_for = [&](const char* controller) {
    return parents.contains(controller) ? parents[controller] : unified;
  };
  return {.memory_parent = TryParent(parent_for("memory"), &Launch::cgroup),
          .cpu_parent = TryParent(parent_for("cpu"), &Launch::cpu_cgroup),
          .fence_parent =
              wants_fence ? TryParent(unified, &Launch::fence_cgroup) : Path(),
          .own_shared_memory = CanMount([] { return MountSharedMemory(0); }),
          .mounts_job_folder = CanMount(
              [] { return MountJobFolder("/tmp", Path(kJobFolders) / "0"); })};
}

}  // namespace muster::agent
