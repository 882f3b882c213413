#include "scheduler/sweeps/trial_watcher.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/log/log.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/sweep.h"
#include "scheduler/metrics/job_events.h"
#include "scheduler/metrics/job_metrics.h"
#include "scheduler/sweeps/trial_results.h"

namespace muster::scheduler {
namespace {

// Trials that log without pause get a fifth of a core.
constexpr int kRestPerWork = 4;
constexpr absl::Duration kLongestRest = absl::Seconds(5);

}  // namespace

TrialWatcher::~TrialWatcher() {
  {
    const absl::MutexLock lock(mutex_);
    stop_ = true;
  }
  thread_.join();
}

void TrialWatcher::Notice(JobId trial) {
  const absl::MutexLock lock(mutex_);
  noticed_.insert(trial);
}

absl::Status TrialWatcher::NoticeLast(const Job& trial) {
  ASSIGN_OR_RETURN(const std::optional<Job> sweep,
                   store_.FindJob(trial.element->array));
  return sweep ? LookForGoal(*sweep, trial) : absl::OkStatus();
}

absl::Status TrialWatcher::LookForGoal(const Job& sweep,
                                       const Job& trial) const {
  if (sweep.array->has_goal) return absl::OkStatus();
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs_, trial));
  ASSIGN_OR_RETURN(const auto summaries, SummarizeJob(events));
  const auto names = std::views::keys(summaries);
  return engine_.Call([&](Cluster& cluster) {
    cluster.sweeps().ReportMetricNames(sweep.id, {names.begin(), names.end()});
    return absl::OkStatus();
  });
}

void TrialWatcher::Run() {
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stop_ || !noticed_.empty();
  };
  for (absl::Duration rest;;) {
    std::set<JobId> trials;
    {
      const absl::MutexLock lock(mutex_);
      mutex_.AwaitWithTimeout(absl::Condition(&stop_), rest);
      mutex_.Await(absl::Condition(&has_work));
      if (stop_) return;
      trials.swap(noticed_);
    }
    const absl::Time start = SteadyNow();
    for (const JobId trial : trials) {
      if (const absl::Status status = Examine(trial); !status.ok())
        LOG_EVERY_N_SEC(WARNING, 60)
            << "Trial " << Number(trial)
            << " runs on unjudged: " << status.message();
    }
    rest = std::min(kRestPerWork * (SteadyNow() - start), kLongestRest);
  }
}

absl::Status TrialWatcher::Examine(JobId id) const {
  ASSIGN_OR_RETURN(const std::optional<Job> trial, store_.FindJob(id));
  if (!trial || trial->cancellation) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Job> sweep,
                   store_.FindJob(trial->element->array));
  if (!sweep) return absl::OkStatus();
  RETURN_IF_ERROR(LookForGoal(*sweep, *trial));
  const v1::Sweep& rules = sweep->spec->sweep();
  const std::vector<Rung>& rungs = sweep->array->rungs;
  const auto has_passed = [&](size_t count) {
    return count == 0 ||
           (count <= rungs.size() && rungs[count - 1].contains(id));
  };
  if (has_passed(RungSteps(rules).size())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs_, *trial));
  ASSIGN_OR_RETURN(std::vector<double> results, ResultsAtRungs(events, rules));
  if (has_passed(results.size())) return absl::OkStatus();
  engine_.Post([sweep_id = sweep->id, id,
                results = std::move(results)](Cluster& cluster) {
    cluster.sweeps().ReportResults(sweep_id, id, results);
  });
  return absl::OkStatus();
}

}  // namespace muster::scheduler
