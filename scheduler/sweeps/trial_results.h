// What a sweep's trials have reported of its goal.

#ifndef MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_
#define MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/core/job.h"
#include "scheduler/core/sweep.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/metrics/job_events.h"
#include "scheduler/metrics/ranking.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// The first value of the goal at or past each rung that the trial has reached.
absl::StatusOr<std::vector<double>> ResultsAtRungs(const JobEvents& trial,
                                                   const v1::Sweep& sweep);

struct BestTrial {
  Job job;
  double result = 0;
};

// Safe for any number of threads.
class BestTrials {
 public:
  BestTrials(Store& store, const LogStore& logs) : store_(store), logs_(logs) {}

  // See muster.v1.ArrayProgress. Of equals, the earliest is the best.
  absl::StatusOr<std::optional<BestTrial>> Find(const Job& sweep);

 private:
  absl::StatusOr<double> ResultOf(const Job& trial, const RankingGoal& goal);

  Store& store_;
  const LogStore& logs_;
  absl::Mutex mutex_;
  std::map<JobId, double> results_of_ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_
