#ifndef MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_
#define MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_

#include <string>
#include <vector>

#include "scheduler/core/accounts.h"
#include "scheduler/core/node.h"

namespace muster::scheduler {

struct RecordedJob {
  std::string name;
  std::string user;
  absl::Duration submit;
  // Only the replay knows it: the core and the policy get `spec` and `user`.
  absl::Duration duration;
  JobSpec spec;
};

// A cluster, and the jobs that came to it.
struct Workload {
  std::vector<Machine> nodes;
  std::vector<QueueRecord> queues;
  std::vector<UserRecord> users;
  std::vector<RecordedJob> jobs;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_REPLAY_WORKLOAD_H_
