// Which of several jobs is the best. Sweeps, the CLI, Python and the web page
// all have their answer from here.
#ifndef MUSTER_SCHEDULER_METRICS_RANKING_H_
#define MUSTER_SCHEDULER_METRICS_RANKING_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/sweep.h"
#include "scheduler/metrics/job_metrics.h"

namespace muster::scheduler {

// As muster.v1.Goal.
struct RankingGoal {
  bool operator==(const RankingGoal&) const = default;

  static RankingGoal Of(const v1::Sweep& sweep) {
    return {sweep.metric(), sweep.maximize(), sweep.by_best()};
  }

  // NaN unless it is finite.
  double ResultOf(const Summary& summary) const;

  std::string metric;
  bool maximize = false;
  bool by_best = false;
};

struct RankedJob {
  JobId id = {};
  JobState state = JobState::kQueued;
  double result = NAN;
};

// The best one's place among them, if any has a result without having failed.
// One that has succeeded goes before any that has not. Of equals, the earliest.
std::optional<size_t> BestOf(std::span<const RankedJob> ranked_jobs,
                             bool maximize);

// Their places, with the best first, and the others by their results.
std::vector<size_t> InRankedOrder(std::span<const RankedJob> ranked_jobs,
                                  bool maximize);

// Going by the whole words of a metric's name, where they leave no doubt.
std::optional<bool> IsHigherBetter(std::string_view metric);

// The metric that most looks like a result, given how many jobs report each.
std::optional<RankingGoal> GuessGoal(const std::map<std::string, int>& metrics);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_RANKING_H_
