// What a sweep's trials have reported of its goal.

#ifndef MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_
#define MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// The first value of the goal at or past each rung that the trial has reached.
absl::StatusOr<std::vector<double>> ResultsAtRungs(const LogStore& logs,
                                                   const Sweep& sweep,
                                                   const Job& trial);

struct BestTrial {
  Job job;
  double result = 0;
};

// See muster.v1.ArrayProgress. Of equals, the earliest is the best.
absl::StatusOr<std::optional<BestTrial>> FindBestTrial(Store& store,
                                                       const LogStore& logs,
                                                       const Job& sweep);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SWEEPS_TRIAL_RESULTS_H_
