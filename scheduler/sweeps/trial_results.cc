#include "scheduler/sweeps/trial_results.h"

#include <cmath>

#include "common/base/status.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {

absl::StatusOr<std::vector<double>> ResultsAtRungs(const LogStore& logs,
                                                   const Sweep& sweep,
                                                   const Job& trial) {
  const std::vector<int64_t> rungs = sweep.RungSteps();
  std::vector<double> results;
  RETURN_IF_ERROR(
      ForEachPoint(logs, trial, {sweep.metric}, [&](const Points& points) {
        for (size_t i = 0; i < points.steps.size(); ++i) {
          while (results.size() < rungs.size() &&
                 points.steps[i] >= rungs[results.size()])
            results.push_back(points.values[i]);
        }
        return absl::OkStatus();
      }).status());
  return results;
}

absl::StatusOr<double> BestTrials::ResultOf(const Job& trial,
                                            const std::string& metric) {
  constexpr size_t kResultsRemembered = 100'000;
  {
    const absl::MutexLock lock(mutex_);
    if (const auto known = results_of_ended_.find(trial.id);
        known != results_of_ended_.end())
      return known->second;
  }
  double result = NAN;
  RETURN_IF_ERROR(
      ForEachPoint(logs_, trial, {metric}, [&](const Points& points) {
        result = points.values.back();
        return absl::OkStatus();
      }).status());
  const absl::MutexLock lock(mutex_);
  if (results_of_ended_.size() >= kResultsRemembered) results_of_ended_.clear();
  if (trial.end_time) results_of_ended_[trial.id] = result;
  return result;
}

absl::StatusOr<std::optional<BestTrial>> BestTrials::Find(const Job& sweep) {
  const Sweep& rules = *sweep.spec->sweep;
  const auto has_succeeded = [](const Job& trial) {
    return trial.State() == JobState::kSucceeded;
  };
  std::optional<BestTrial> best;
  RETURN_IF_ERROR(ForEachElement(store_, sweep, [&](const Job& trial) {
    if (trial.State() == JobState::kFailed ||
        (best && has_succeeded(best->job) && !has_succeeded(trial)))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(const double result, ResultOf(trial, rules.metric));
    if (std::isfinite(result) &&
        (!best || has_succeeded(trial) != has_succeeded(best->job) ||
         !rules.IsBetter(best->result, result)))
      best = {trial, result};
    return absl::OkStatus();
  }));
  return best;
}

}  // namespace muster::scheduler
