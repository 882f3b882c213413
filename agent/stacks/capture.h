#ifndef MUSTER_AGENT_STACKS_CAPTURE_H_
#define MUSTER_AGENT_STACKS_CAPTURE_H_

#include <span>

#include "absl/time/time.h"
#include "agent/supervisor/process_tree.h"
#include "common/base/file.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Reads all of these processes at once, and then for `watch_for` samples the
// main one of each rank. It returns in time, but may leave threads behind that
// wait for a process which is stuck in the kernel.
v1::StackCapture CaptureStacks(std::span<const RankedProcess> processes,
                               const Path& folder, absl::Duration watch_for);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_STACKS_CAPTURE_H_
