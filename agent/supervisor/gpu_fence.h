#ifndef MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_
#define MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_

#include <span>

#include "absl/status/status.h"
#include "common/base/file.h"

namespace muster::agent {

// Keeps the processes of a cgroup of version 2 from opening any /dev/nvidiaN
// but those whose N is among `minors`. It takes root.
absl::Status FenceGpus(const Path& cgroup, std::span<const int> minors);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_GPU_FENCE_H_
