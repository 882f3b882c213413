// What a job has reported, over all of its attempts and nodes.

#ifndef MUSTER_SCHEDULER_METRICS_JOB_METRICS_H_
#define MUSTER_SCHEDULER_METRICS_JOB_METRICS_H_

#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/metrics/job_events.h"

namespace muster::scheduler {

// Some points of one metric, of which there is at least one.
struct Points {
  std::string_view name;
  std::span<const int64_t> steps;
  std::span<const double> values;
  std::string_view run = {};      // Empty for the job's own.
  std::string_view mean_of = {};  // As in muster.v1.MetricSeries.
};
using PointsVisitor = absl::FunctionRef<absl::Status(const Points&)>;

// Empty stands for all.
using MetricNames = std::set<std::string, std::less<>>;

struct WantedCurves {
  enum class Of : uint8_t { kJob, kJobAndRanks, kOneRun, kEveryRun };

  MetricNames names;
  Of of = Of::kJob;
  std::string run;  // For kOneRun.
};

// Visits the points that count, each curve's in the order reported. An attempt
// replaces what earlier ones said of a curve from its lowest step on. Where
// several sources of an attempt report one, it has their mean at each step.
absl::Status ForEachPoint(const JobEvents& events, const WantedCurves& wanted,
                          PointsVisitor visit);

// Visits the readings of what a task used, with seconds as their steps.
absl::Status ForEachReading(const LogStore& logs, TaskId task,
                            PointsVisitor visit);

// As muster.v1.MetricSummary.
struct Summary {
  void Add(const Points& more);

  double last = NAN;
  int64_t last_step = 0;
  double min = NAN;
  double max = NAN;
  int64_t points = 0;
  double finite_min = NAN;
  double finite_max = NAN;
};

// By the metric's name.
absl::StatusOr<std::map<std::string, Summary>> SummarizeJob(
    const JobEvents& events, MetricNames names = {});

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_JOB_METRICS_H_
