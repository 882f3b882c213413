#ifndef MUSTER_AGENT_CURVES_LOG_FINDER_H_
#define MUSTER_AGENT_CURVES_LOG_FINDER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/file.h"

namespace muster::agent {

enum class LogFormat : uint8_t { kTensorBoard, kLightningCsv, kHparams };

struct FoundLog {
  Path path;
  LogFormat format = LogFormat::kTensorBoard;
};

// The files below `root` that are named like logs of curves, in order of path.
// It follows no link, and enters no environment. A folder that is `shared` with
// others may be vast, so only its upper part is looked at.
std::vector<FoundLog> FindLogs(const Path& root, bool shared);

// The process that a TensorBoard file of this machine is named for.
std::optional<pid_t> WriterOf(const Path& event_file);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CURVES_LOG_FINDER_H_
