#ifndef MUSTER_SCHEDULER_POLICY_WAITING_JOB_H_
#define MUSTER_SCHEDULER_POLICY_WAITING_JOB_H_

#include <string_view>

#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// A waiting job, as the rules of the policy see it.
struct WaitingJob {
  const Demand& demand() const { return spec->demand; }
  const NodeGroup& group() const { return *queue->group; }

  JobId id = {};
  const Job* job = nullptr;  // Null for one that is only imagined.
  const JobSpec* spec = nullptr;
  const Queue* queue = nullptr;
  const User* user = nullptr;
  const Use* array_use =
      nullptr;    // Null unless it is of an array with a limit.
  int level = 0;  // Of its service.
  bool overdue = false;
  // Those whose reserved room is being cleared for it.
  std::vector<JobId> yields_to;
};

// The longest that an attempt can hold its resources. It may be infinite.
inline absl::Duration MaxRunTime(const JobSpec& spec) {
  return spec.time_limit > absl::ZeroDuration() ? spec.time_limit + spec.grace
                                                : absl::InfiniteDuration();
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_WAITING_JOB_H_
