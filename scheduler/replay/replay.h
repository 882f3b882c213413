#ifndef MUSTER_SCHEDULER_REPLAY_REPLAY_H_
#define MUSTER_SCHEDULER_REPLAY_REPLAY_H_

#include <memory>
#include <string>
#include <vector>

#include "scheduler/core/policy.h"
#include "scheduler/replay/workload.h"

namespace muster::scheduler {

// A job's time on one node, from a start until it ends or is preempted.
struct RunInterval {
  // Places in the Workload.
  size_t job = 0;
  size_t node = 0;
  int64_t milligpus = 0;
  absl::Duration start;
  absl::Duration end;
};

struct ReplayedJob {
  absl::Duration end;
  int preemptions = 0;
  int resizes = 0;
  // Why it never ran to its end; empty if it did.
  std::string obstacle;
};

struct Replay {
  std::vector<ReplayedJob> replayed_jobs;  // One for each job.
  std::vector<RunInterval> intervals;      // In the order of their ends.
  std::vector<PoolMachine> machines;       // Likewise.
};

// Runs the workload through the scheduler's own core, in simulated time. Jobs
// start and stop at once. One that is preempted keeps its work, and runs 40 s
// longer for each restart, or 60 s on more than 8 GPUs. So does one that is
// resized; at half its usual GPUs it has 0.55 of its speed, and each doubling
// beyond them gives 1.8 times as much. A machine is
// deleted at once.
Replay RunReplay(const Workload& workload, std::unique_ptr<Policy> policy);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_REPLAY_H_
