#ifndef MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_
#define MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/account.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

struct RecordedJob {
  std::string name;
  std::string user;
  absl::Duration submit;
  // Only the replay knows it: the core and the policy get `spec` and `user`.
  absl::Duration duration;
  JobSpec spec;
  // On how many GPUs an elastic job takes `duration`.
  int usual_gpus = 0;
};

// As a multiple of its speed on its usual GPUs.
inline double SpeedOf(const RecordedJob& job, int gpus) {
  if (!job.spec.IsElastic()) return 1;
  const double doublings = std::log2(1.0 * gpus / job.usual_gpus);
  return doublings < 0 ? std::pow(0.55, -doublings) : std::pow(1.8, doublings);
}

// The nodes are pools', and start only for jobs.
struct Autoscaling {
  absl::Duration boot;
  absl::Duration idle;
};

// A cluster, and the jobs that came to it.
struct Workload {
  std::vector<NodeInfo> nodes;
  std::vector<QueueRecord> queues;
  std::vector<UserRecord> users;
  std::vector<RecordedJob> jobs;
  std::optional<Autoscaling> autoscaling;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_
