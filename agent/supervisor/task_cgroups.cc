#include "agent/supervisor/task_cgroups.h"

#include <unistd.h>

#include <algorithm>

#include "agent/supervisor/cgroup.h"
#include "agent/supervisor/gpu_fence.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

absl::Status SetOrFail(const Path& file, const absl::AlphaNum& value) {
  return SetCgroupFile(file, value) ? absl::OkStatus()
                                    : ErrnoError("set", file.native());
}

absl::Status LimitMemory(const Path& cgroup, int64_t limit_bytes) {
  const bool unified = IsUnified(cgroup);
  // The rest of the task is of no use once the kernel has killed a part.
  if (unified) SetCgroupFile(cgroup / "memory.oom.group", 1);
  if (limit_bytes == 0) return absl::OkStatus();
  // Otherwise the job would crawl on in swap.
  SetCgroupFile(cgroup / (unified ? "memory.swap.max" : "memory.swappiness"),
                0);
  return SetOrFail(cgroup / (unified ? "memory.max" : "memory.limit_in_bytes"),
                   limit_bytes);
}

// Only the ratios between tasks count. These reach up to 1,000 CPUs.
absl::Status ShareCpus(const Path& cgroup, int64_t millicpus) {
  return IsUnified(cgroup)
             ? SetOrFail(cgroup / "cpu.weight",
                         std::clamp<int64_t>(millicpus / 100, 1, 10'000))
             : SetOrFail(cgroup / "cpu.shares",
                         std::clamp<int64_t>(millicpus / 10, 2, 100'000));
}

// In version 1 a thread can move alone, which spares a lock of the whole
// kernel.
absl::Status MoveInto(const Path& cgroup) {
  return SetOrFail(cgroup / (IsUnified(cgroup) ? "cgroup.procs" : "tasks"), 0);
}

absl::Status AsNodesFault(const absl::Status& status) {
  return status.ok() ? status : absl::ResourceExhaustedError(status.message());
}

}  // namespace

absl::Status TaskCgroups::Make(const Launch& launch) {
  Cgroups own = CgroupsOf(getpid());
  const auto make = [&](const Path& cgroup, const char* controller,
                        absl::FunctionRef<absl::Status()> set_up) {
    if (cgroup.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(AsNodesFault(MakeDirectories(cgroup, 0755)));
    homes_[cgroup] = own[IsUnified(cgroup) ? kUnified : controller];
    return AsNodesFault(set_up());
  };
  RETURN_IF_ERROR(make(launch.cgroup, "memory", [&] {
    return LimitMemory(launch.cgroup, launch.memory_limit_bytes);
  }));
  RETURN_IF_ERROR(make(launch.cpu_cgroup, "cpu", [&] {
    return ShareCpus(launch.cpu_cgroup, launch.millicpus);
  }));
  return make(launch.fence_cgroup, kUnified, [&] {
    return FenceGpus(launch.fence_cgroup, launch.gpu_minors);
  });
}

TaskCgroups::~TaskCgroups() {
  for (const auto& [cgroup, home] : homes_) rmdir(cgroup.c_str());
}

absl::Status TaskCgroups::Confine(
    absl::FunctionRef<absl::Status()> spawn) const {
  RETURN_IF_ERROR(status_);
  absl::Status status;
  for (const auto& [cgroup, home] : homes_)
    status.Update(AsNodesFault(MoveInto(cgroup)));
  if (status.ok()) status = spawn();
  for (const auto& [cgroup, home] : homes_) MoveInto(home).IgnoreError();
  return status;
}

void RemoveCgroups(const Launch& launch) {
  for (const std::string& cgroup :
       {launch.cgroup, launch.cpu_cgroup, launch.fence_cgroup})
    rmdir(cgroup.c_str());
}

}  // namespace muster::agent
