// Reads the events files that jobs append JSON lines to, in blocks of a fixed
// length. Each full block of a log's head is parsed once, and kept in the
// folder LOG.index. Safe for any number of threads.

#ifndef MUSTER_SCHEDULER_METRICS_EVENT_BLOCKS_H_
#define MUSTER_SCHEDULER_METRICS_EVENT_BLOCKS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/file.h"
#include "muster/store/v1/event_block.pb.h"

namespace muster::scheduler {

using EventBlock = store::v1::EventBlock;

inline constexpr int64_t kNoStep = INT64_MIN;
inline constexpr int kMaxWarnings = 20;

// Hands `visit` all that the log says, in order. A last line without a newline
// that cannot be read is worth a warning only if the log is `complete`.
absl::Status ForEachBlock(const Path& log, bool complete,
                          absl::FunctionRef<absl::Status(EventBlock&)> visit);

// Parses and keeps the blocks that the log has filled since it ended at
// `old_end`.
absl::Status IndexNewBlocks(const Path& log, int64_t old_end, int64_t end);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_EVENT_BLOCKS_H_
