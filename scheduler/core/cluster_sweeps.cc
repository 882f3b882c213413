// Cluster's transitions of sweeps: stopping trials early, and at the time
// limit.

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

void Cluster::ReportResults(JobId sweep, JobId trial,
                            std::span<const double> results) {
  Job* array = FindLiveJob(sweep);
  Job* job = FindLiveJob(trial);
  if (array == nullptr || (job != nullptr && job->cancellation)) return;
  const Sweep& rules = *array->spec->sweep;
  std::vector<Sweep::Rung>& rungs = array->array->rungs;
  for (size_t level = 0; level < results.size(); ++level) {
    if (level == rungs.size()) rungs.emplace_back();
    const double result = results[level];
    if (!rungs[level].emplace(trial, result).second) continue;
    changed_jobs_.insert(sweep);
    // One that has ended can only be a yardstick for the others.
    if (job == nullptr || rules.Promotes(rungs[level], result)) continue;
    job->stopped_early = true;
    Cancel(
        trial,
        absl::StrCat("stopped early: at step ", rules.RungSteps()[level],
                     " its ", rules.metric, " of ", result,
                     std::isfinite(result)
                         ? absl::StrCat(" was not in the best 1/", rules.factor,
                                        " of ", rungs[level].size(), " trials")
                         : " was not finite"));
    return;
  }
}

void Cluster::ReportMetricNames(JobId sweep,
                                const std::set<std::string>& names) {
  constexpr size_t kMostNames = 30;
  Job* array = FindLiveJob(sweep);
  if (array == nullptr || array->array->has_goal ||
      array->array->GivesUpOnGoal())
    return;
  ArrayProgress& trials = *array->array;
  trials.has_goal = names.contains(array->spec->sweep->metric);
  const size_t known = trials.other_metrics.size();
  for (const std::string& name : names) {
    if (trials.other_metrics.size() < kMostNames)
      trials.other_metrics.insert(Printable(name.substr(0, 80)));
  }
  if (trials.has_goal) trials.other_metrics.clear();
  if (trials.has_goal || trials.other_metrics.size() != known)
    changed_jobs_.insert(sweep);
}

void Cluster::SetSweepDeadline(const Job& array) {
  const std::optional<Sweep>& sweep = array.spec->sweep;
  if (!sweep || sweep->max_time == absl::ZeroDuration() ||
      !array.array->start_time)
    return;
  const absl::Duration spent = std::max(
      state_.now.wall - *array.array->start_time, absl::ZeroDuration());
  sweep_deadlines_.Set(array.id, state_.now.steady + sweep->max_time - spent);
}

void Cluster::ExpireSweeps() {
  while (const std::optional<JobId> id =
             sweep_deadlines_.TakeExpired(state_.now.steady)) {
    Job* array = FindLiveJob(*id);
    if (array == nullptr || array->CancellationOfElements()) continue;
    array->array->out_of_time = true;
    changed_jobs_.insert(*id);
    CancelArray(*array);
    AnnounceEndings();
  }
}

}  // namespace muster::scheduler
