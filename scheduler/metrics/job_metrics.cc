#include "scheduler/metrics/job_metrics.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/events/param_json.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {
namespace {

// By metric.
using Steps = absl::flat_hash_map<std::string, int64_t>;

absl::Status ForEachBlockOf(
    const LogStore& logs, JobId job, const Attempt& attempt,
    absl::FunctionRef<absl::Status(const Task&, EventBlock&)> visit) {
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    RETURN_IF_ERROR(ForEachBlock(
        logs.EventsLog({job, attempt.number, rank}), task.IsFinished(),
        [&](EventBlock& block) { return visit(task, block); }));
  }
  return absl::OkStatus();
}

// For each attempt: the steps from which later ones have replaced its points.
absl::StatusOr<std::vector<Steps>> FindCutoffs(const LogStore& logs,
                                               const Job& job) {
  std::vector<Steps> all(job.attempts.size());
  for (int64_t later = std::ssize(all) - 1; later > 0; --later) {
    Steps& cutoffs = all[later - 1] = all[later];
    RETURN_IF_ERROR(ForEachBlockOf(
        logs, job.id, job.attempts[later],
        [&](const Task& /*task*/, const EventBlock& block) {
          for (const EventBlock::Run& run : block.runs()) {
            int64_t& cutoff =
                cutoffs.try_emplace(run.name(), INT64_MAX).first->second;
            for (const int64_t step : run.steps()) {
              if (step != kNoStep) cutoff = std::min(cutoff, step);
            }
          }
          return absl::OkStatus();
        }));
  }
  return all;
}

// Numbers the points that have no step, and drops those from the cutoff on.
Points Settle(EventBlock::Run& run, int64_t cutoff, int64_t& next_step) {
  int64_t* steps = run.mutable_steps()->mutable_data();
  double* values = run.mutable_values()->mutable_data();
  size_t kept = 0;
  for (int i = 0; i < run.steps_size(); ++i) {
    const int64_t step = steps[i] == kNoStep ? next_step : steps[i];
    if (step >= cutoff) continue;
    next_step = step + 1;
    steps[kept] = step;
    values[kept++] = values[i];
  }
  return {run.name(), {steps, kept}, {values, kept}};
}

}  // namespace

absl::StatusOr<ParamsAndWarnings> ForEachPoint(const LogStore& logs,
                                               const Job& job,
                                               const MetricNames& names,
                                               PointsVisitor visit) {
  ParamsAndWarnings rest;
  for (const auto& [name, value] : job.spec->params)
    rest.params[name] = ParamAsJson(value);
  int64_t warnings = 0;
  Steps next_steps;
  ASSIGN_OR_RETURN(const std::vector<Steps> all_cutoffs,
                   FindCutoffs(logs, job));
  for (const Attempt& attempt : job.attempts) {
    const Steps& cutoffs = all_cutoffs[&attempt - job.attempts.data()];
    RETURN_IF_ERROR(ForEachBlockOf(
        logs, job.id, attempt, [&](const Task& task, EventBlock& block) {
          for (const auto& [name, value] : block.params())
            rest.params[name] = value;
          warnings += block.warning_count();
          for (const std::string& warning : block.warnings()) {
            if (rest.warnings.size() < kMaxWarnings)
              rest.warnings.push_back(absl::StrCat(
                  "the events file on ", task.grant.node, ": ", warning));
          }
          for (EventBlock::Run& run : *block.mutable_runs()) {
            if (!names.empty() && !names.contains(run.name())) continue;
            const auto cutoff = cutoffs.find(run.name());
            const Points points = Settle(
                run, cutoff == cutoffs.end() ? INT64_MAX : cutoff->second,
                next_steps[run.name()]);
            if (!points.steps.empty()) RETURN_IF_ERROR(visit(points));
          }
          return absl::OkStatus();
        }));
  }
  if (warnings > kMaxWarnings)
    rest.warnings.push_back(
        absl::StrCat(warnings - kMaxWarnings, " more lines were skipped"));
  return rest;
}

absl::Status ForEachReading(const LogStore& logs, TaskId task,
                            PointsVisitor visit) {
  return ForEachBlock(
      logs.UsageLog(task), /*complete=*/false, [&](EventBlock& block) {
        for (EventBlock::Run& run : *block.mutable_runs()) {
          int64_t next_step = 0;
          RETURN_IF_ERROR(visit(Settle(run, INT64_MAX, next_step)));
        }
        return absl::OkStatus();
      });
}

void Summary::Add(const Points& more) {
  for (const double value : more.values) {
    min = std::fmin(min, value);
    max = std::fmax(max, value);
  }
  last = more.values.back();
  last_step = more.steps.back();
  points += std::ssize(more.values);
}

}  // namespace muster::scheduler
