// How the service that a job has had decides its turn, and how none starves for
// it.

#ifndef MUSTER_SCHEDULER_POLICY_SERVICE_H_
#define MUSTER_SCHEDULER_POLICY_SERVICE_H_

#include "absl/time/time.h"
#include "scheduler/core/cluster_state.h"

namespace muster::scheduler {

// A job's service is how long it has run, times the square root of its GPUs: a
// wide job costs others more, but its owner waits for it no less. Nobody knows
// how long a job will run, but most are short, and one that has had much
// service will likely need much more. So jobs go by levels of service, the
// lowest first.
int LevelOf(const Demand& demand, absl::Duration served);
int LevelOf(const ClusterState& state, const Running& running);

// The times below are by the steady clock.

// Until then no job of its own priority preempts it.
absl::Duration ProtectedUntil(const Running& running);
// When it next loses its protection or reaches another level. It may be
// infinite.
absl::Duration NextChange(const ClusterState& state, const Running& running);

// How long a job may wait before it is overdue, and goes first.
absl::Duration OverdueAfter(absl::Duration served);
// Until then a job that went first for being overdue counts as catching up.
absl::Duration CaughtUpAt(const Running& running);

// Whether the queue has room for one more of those. Only a part of it is for
// them, or under a long overload every job would be overdue, and the order that
// of arrival.
bool MayCatchUp(const ClusterState& state, const Queue& queue,
                const Demand& demand, int64_t milligpus_catching_up);

// A job that is wider than that part must catch up too. So that such jobs do
// not follow each other all through an overload, this counts the GPU time that
// they take beyond the part, and no further job goes first until that is made
// up.
class CatchUpDebt {
 public:
  // With what catches up from now on.
  void Update(const ClusterState& state, const Queue& queue,
              int64_t milligpus_catching_up, int64_t milligpus_waiting);
  // When the next may go, if what catches up stays as it is.
  absl::Duration PaidAt() const;

 private:
  // As the time that the whole queue would take for it.
  absl::Duration debt_;
  double growth_ = 0;
  bool is_overloaded_ = false;
  absl::Duration updated_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_SERVICE_H_
