#ifndef MUSTER_SCHEDULER_CORE_SWEEP_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_SWEEP_CONTROLLER_H_

#include <set>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "scheduler/core/array_controller.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/jobs.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// Stops a sweep's trials early, and at its time limit.
class SweepController {
 public:
  SweepController(const ClusterState& state, Jobs& jobs,
                  ArrayController& arrays)
      : state_(state), jobs_(jobs), arrays_(arrays) {}

  // `results` are what the trial reported at the first few rungs. Those that
  // are known already change nothing.
  void ReportResults(JobId sweep, JobId trial, std::span<const double> results);
  // A trial has reported these. It must be told before the trial ends.
  void ReportMetricNames(JobId sweep, const std::set<std::string>& names);

  // These two take any array.
  void SetDeadline(const Job& array);
  void ClearDeadline(const Job& array) { sweep_deadlines_.Clear(array.id); }
  // Calls `after_each` once it has stopped a sweep.
  void Expire(absl::FunctionRef<void()> after_each);
  absl::Duration NextDeadline() const { return sweep_deadlines_.Next(); }

 private:
  const ClusterState& state_;
  Jobs& jobs_;
  ArrayController& arrays_;
  Timers<JobId> sweep_deadlines_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_SWEEP_CONTROLLER_H_
