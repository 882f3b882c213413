#ifndef MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_
#define MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::agent {

// Where this process can make fences, or an empty path. `memory_parent` is what
// FindCgroupParent gave.
Path FindFenceParent(const Path& memory_parent);

// Keeps a task's processes from opening other GPUs than their own, by a device
// filter on a cgroup of version 2. The memory limit may use the same cgroup.
class GpuFence {
 public:
  // `minors` are the N of the /dev/nvidiaN that stay open.
  GpuFence(Path cgroup, std::span<const int> minors);
  GpuFence(const GpuFence&) = delete;
  GpuFence& operator=(const GpuFence&) = delete;
  ~GpuFence();

  // The fence holds for the children that `spawn` starts. RESOURCE_EXHAUSTED if
  // it could not be made.
  absl::Status Confine(absl::FunctionRef<absl::Status()> spawn) const;

  const absl::Status& status() const { return status_; }

 private:
  const Path cgroup_;
  const absl::Status status_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_
