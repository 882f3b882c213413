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
#include "absl/status/statusor.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"

namespace muster::scheduler {

// Some points of one metric, of which there is at least one.
struct Points {
  std::string_view name;
  std::span<const int64_t> steps;
  std::span<const double> values;
};
using PointsVisitor = absl::FunctionRef<absl::Status(const Points&)>;

// Empty stands for all.
using MetricNames = std::set<std::string, std::less<>>;

struct ParamsAndWarnings {
  std::map<std::string, std::string> params;  // As JSON.
  std::vector<std::string> warnings;
};

// Visits the points that count, each metric's in the order reported. An attempt
// replaces what earlier ones said of a metric from its lowest step on.
absl::StatusOr<ParamsAndWarnings> ForEachPoint(const LogStore& logs,
                                               const Job& job,
                                               const MetricNames& names,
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
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_JOB_METRICS_H_
