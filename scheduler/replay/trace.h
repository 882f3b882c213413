#ifndef MUSTER_SCHEDULER_REPLAY_TRACE_H_
#define MUSTER_SCHEDULER_REPLAY_TRACE_H_

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/replay/workload.h"

namespace muster::scheduler {

struct TraceOptions {
  // Otherwise each queue is tied to its own nodes.
  bool borrowing = true;
  bool elastic = false;
};

// Reads the two tables of a trace, which docs/simulate.md describes. Every job
// is preemptible, and each queue is guaranteed the GPUs of its own nodes.
absl::StatusOr<Workload> ReadTrace(const Path& jobs, const Path& cluster,
                                   TraceOptions options);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_TRACE_H_
