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

absl::StatusOr<std::optional<BestTrial>> FindBestTrial(Store& store,
                                                       const LogStore& logs,
                                                       const Job& sweep) {
  const Sweep& rules = *sweep.spec->sweep;
  const auto has_succeeded = [](const Job& trial) {
    return trial.State() == JobState::kSucceeded;
  };
  std::optional<BestTrial> best;
  RETURN_IF_ERROR(ForEachElement(store, sweep, [&](const Job& trial) {
    if (trial.State() == JobState::kFailed ||
        (best && has_succeeded(best->job) && !has_succeeded(trial)))
      return absl::OkStatus();
    double result = NAN;
    RETURN_IF_ERROR(
        ForEachPoint(logs, trial, {rules.metric}, [&](const Points& points) {
          result = points.values.back();
          return absl::OkStatus();
        }).status());
    if (std::isfinite(result) &&
        (!best || has_succeeded(trial) != has_succeeded(best->job) ||
         !rules.IsBetter(best->result, result)))
      best = {trial, result};
    return absl::OkStatus();
  }));
  return best;
}

}  // namespace muster::scheduler
