#include "scheduler/sweeps/trial_results.h"

#include "common/base/status.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {

absl::StatusOr<std::vector<double>> ResultsAtRungs(const JobEvents& trial,
                                                   const v1::Sweep& sweep) {
  const std::vector<int64_t> rungs = RungSteps(sweep);
  std::vector<double> results;
  RETURN_IF_ERROR(
      ForEachPoint(trial, {{sweep.metric()}}, [&](const Points& points) {
        for (size_t i = 0; i < points.steps.size(); ++i) {
          while (results.size() < rungs.size() &&
                 points.steps[i] >= rungs[results.size()])
            results.push_back(points.values[i]);
        }
        return absl::OkStatus();
      }));
  return results;
}

absl::StatusOr<double> BestTrials::ResultOf(const Job& trial,
                                            const RankingGoal& goal) {
  constexpr size_t kResultsRemembered = 100'000;
  {
    const absl::MutexLock lock(mutex_);
    if (const auto known = results_of_ended_.find(trial.id);
        known != results_of_ended_.end())
      return known->second;
  }
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs_, trial));
  ASSIGN_OR_RETURN(auto summaries, SummarizeJob(events, {goal.metric}));
  const double result = goal.ResultOf(summaries[goal.metric]);
  const absl::MutexLock lock(mutex_);
  if (results_of_ended_.size() >= kResultsRemembered) results_of_ended_.clear();
  if (trial.end_time) results_of_ended_[trial.id] = result;
  return result;
}

absl::StatusOr<std::optional<BestTrial>> BestTrials::Find(const Job& sweep) {
  const RankingGoal goal = RankingGoal::Of(sweep.spec->sweep());
  std::optional<BestTrial> best;
  std::vector<RankedJob> rivals;  // The best so far, and the next.
  RETURN_IF_ERROR(ForEachElement(store_, sweep, [&](const Job& trial) {
    ASSIGN_OR_RETURN(const double result, ResultOf(trial, goal));
    rivals.push_back({trial.id, trial.State(), result});
    if (BestOf(rivals, goal.maximize) == rivals.size() - 1) {
      best = {trial, result};
      rivals = {rivals.back()};
    } else {
      rivals.pop_back();
    }
    return absl::OkStatus();
  }));
  return best;
}

}  // namespace muster::scheduler
