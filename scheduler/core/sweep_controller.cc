#include "scheduler/core/sweep_controller.h"

#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "scheduler/core/sweep.h"

namespace muster::scheduler {

void SweepController::ReportResults(JobId sweep, JobId trial,
                                    std::span<const double> results) {
  Job* array = jobs_.FindLive(sweep);
  Job* job = jobs_.FindLive(trial);
  if (array == nullptr || (job != nullptr && job->cancellation)) return;
  const v1::Sweep& rules = array->spec->sweep();
  std::vector<Rung>& rungs = array->array->rungs;
  for (size_t level = 0; level < results.size(); ++level) {
    if (level == rungs.size()) rungs.emplace_back();
    const double result = results[level];
    if (!rungs[level].emplace(trial, result).second) continue;
    jobs_.MarkChanged(sweep);
    // One that has ended can only be a yardstick for the others.
    if (job == nullptr || IsPromoted(rules, rungs[level], result)) continue;
    job->stopped_early = true;
    arrays_.Cancel(
        trial,
        absl::StrCat("stopped early: at step ", RungSteps(rules)[level],
                     " its ", rules.metric(), " of ", result,
                     std::isfinite(result)
                         ? absl::StrCat(" was not in the best 1/",
                                        rules.early_stopping().factor(), " of ",
                                        rungs[level].size(), " trials")
                         : " was not finite"));
    return;
  }
}

void SweepController::ReportMetricNames(JobId sweep,
                                        const std::set<std::string>& names) {
  constexpr size_t kMostNames = 30;
  Job* array = jobs_.FindLive(sweep);
  if (array == nullptr || array->array->has_goal ||
      array->array->GivesUpOnGoal())
    return;
  ArrayProgress& trials = *array->array;
  trials.has_goal = names.contains(array->spec->sweep().metric());
  const size_t known = trials.other_metrics.size();
  for (const std::string& name : names) {
    if (trials.other_metrics.size() < kMostNames)
      trials.other_metrics.insert(Printable(name.substr(0, 80)));
  }
  if (trials.has_goal) trials.other_metrics.clear();
  if (trials.has_goal || trials.other_metrics.size() != known)
    jobs_.MarkChanged(sweep);
}

void SweepController::SetDeadline(const Job& array) {
  const absl::Duration max_time = FromMessage(array.spec->sweep().max_time());
  if (max_time == absl::ZeroDuration() || !array.array->start_time) return;
  const absl::Duration spent = std::max(
      state_.now.wall - *array.array->start_time, absl::ZeroDuration());
  sweep_deadlines_.Set(array.id, state_.now.steady + max_time - spent);
}

void SweepController::Expire(absl::FunctionRef<void()> after_each) {
  while (const std::optional<JobId> id =
             sweep_deadlines_.TakeExpired(state_.now.steady)) {
    Job* array = jobs_.FindLive(*id);
    if (array == nullptr || array->CancellationOfElements()) continue;
    array->array->out_of_time = true;
    jobs_.MarkChanged(*id);
    arrays_.CancelArray(*array);
    after_each();
  }
}

}  // namespace muster::scheduler
