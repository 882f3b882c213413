#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/metrics/downsampler.h"
#include "scheduler/metrics/job_events.h"
#include "scheduler/metrics/job_metrics.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {
namespace {

constexpr int kMostThinnedPoints = 100'000;

// Gathers points into series, thins them if asked to, and sends them a
// megabyte at a time.
class MetricsSender {
 public:
  MetricsSender(const Stream<v1::ReadMetricsResponse>& stream, int max_points)
      : stream_(stream), max_points_(max_points) {}

  absl::Status Add(const Points& points) {
    if (!points.mean_of.empty())
      means_of_[std::string(points.name)] = points.mean_of;
    if (max_points_ == 0) {
      v1::MetricSeries& series =
          SeriesNamed(points.name, std::ssize(points.steps));
      series.mutable_steps()->Add(points.steps.begin(), points.steps.end());
      series.mutable_values()->Add(points.values.begin(), points.values.end());
      return FlushIfFull(std::ssize(points.steps) * kPointBytes);
    }
    Downsampler& downsampler =
        downsamplers_.try_emplace(std::string(points.name), max_points_)
            .first->second;
    for (size_t i = 0; i < points.steps.size(); ++i)
      downsampler.Add(points.steps[i], points.values[i]);
    return absl::OkStatus();
  }

  absl::Status Finish(const Params& params,
                      std::span<const std::string> warnings) {
    for (const auto& [name, downsampler] : downsamplers_) {
      v1::MetricSeries& series = SeriesNamed(name, downsampler.count());
      for (const Downsampler::Point& point : downsampler.Kept()) {
        series.add_steps(point.step);
        series.add_values(point.value);
      }
      RETURN_IF_ERROR(FlushIfFull(series.steps_size() * kPointBytes));
    }
    for (const auto& [name, value] : params) {
      (*part_.mutable_params())[name] = value;
      RETURN_IF_ERROR(FlushIfFull(std::ssize(name) + std::ssize(value)));
    }
    part_.mutable_warnings()->Assign(warnings.begin(), warnings.end());
    return stream_.Send(part_);
  }

 private:
  static constexpr int64_t kPointBytes = 18;

  v1::MetricSeries& SeriesNamed(std::string_view name, int64_t more_points) {
    v1::MetricSeries*& series = series_[std::string(name)];
    if (series == nullptr) {
      series = part_.add_series();
      series->set_name(name);
      bytes_ += std::ssize(name);
    }
    if (const auto mean = means_of_.find(name); mean != means_of_.end())
      series->set_mean_of(mean->second);
    series->set_points(series->points() + more_points);
    return *series;
  }

  absl::Status FlushIfFull(int64_t more_bytes) {
    bytes_ += more_bytes;
    if (bytes_ < kMiB) return absl::OkStatus();
    series_.clear();
    bytes_ = 0;
    return stream_.Send(std::exchange(part_, {}));
  }

  const Stream<v1::ReadMetricsResponse>& stream_;
  const int max_points_;
  std::map<std::string, Downsampler> downsamplers_;
  std::map<std::string, std::string, std::less<>> means_of_;
  v1::ReadMetricsResponse part_;
  std::map<std::string, v1::MetricSeries*> series_;  // Those of `part_`.
  int64_t bytes_ = 0;
};

absl::Status AddWithinSteps(const v1::ReadMetricsRequest& request,
                            const Points& points, MetricsSender& sender) {
  const auto is_wanted = [&](int64_t step) {
    return (!request.has_first_step() || step >= request.first_step()) &&
           (!request.has_last_step() || step <= request.last_step());
  };
  const std::span<const int64_t> steps = points.steps;
  for (auto first = std::ranges::find_if(steps, is_wanted);
       first != steps.end();) {
    const auto last = std::find_if_not(first, steps.end(), is_wanted);
    RETURN_IF_ERROR(
        sender.Add({points.name,
                    {first, last},
                    points.values.subspan(first - steps.begin(), last - first),
                    points.run,
                    points.mean_of}));
    first = std::find_if(last, steps.end(), is_wanted);
  }
  return absl::OkStatus();
}

absl::Status ForEachReadingOf(const LogStore& logs, const Job& job,
                              const MetricNames& names, PointsVisitor visit) {
  if (job.attempts.empty()) return absl::OkStatus();
  const Attempt& attempt = job.attempts.back();
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const std::string prefix = attempt.tasks.size() > 1
                                   ? attempt.tasks[rank].allocation.node + "/"
                                   : "";
    RETURN_IF_ERROR(ForEachReading(
        logs, {job.id, attempt.number, rank}, [&](const Points& points) {
          const std::string name = absl::StrCat(prefix, points.name);
          return names.empty() || names.contains(name)
                     ? visit({name, points.steps, points.values})
                     : absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadMetrics(Store& store, LogStore& logs,
                         const v1::ReadMetricsRequest& request,
                         const Stream<v1::ReadMetricsResponse>& stream) {
  if (request.max_points() != 0 &&
      (request.max_points() < Downsampler::kFewestPoints ||
       request.max_points() > kMostThinnedPoints))
    return absl::InvalidArgumentError(
        absl::StrCat("max_points: must be from ", Downsampler::kFewestPoints,
                     " to ", kMostThinnedPoints, ", or 0 for all points"));
  ASSIGN_OR_RETURN(Job job, RequireSingleJob(store, request.id()));
  RETURN_IF_ERROR(CheckHasAttempt(job, request.attempt()));
  if (request.attempt() != 0)
    job.attempts = {job.attempts[request.attempt() - 1]};
  const MetricNames names(request.names().begin(), request.names().end());
  MetricsSender sender(stream, request.max_points());
  const auto add = [&](const Points& points) {
    return request.has_first_step() || request.has_last_step()
               ? AddWithinSteps(request, points, sender)
               : sender.Add(points);
  };
  if (request.usage()) {
    RETURN_IF_ERROR(ForEachReadingOf(logs, job, names, add));
    return sender.Finish({}, {});
  }
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(logs, job));
  if (request.run().empty()) {
    RETURN_IF_ERROR(
        ForEachPoint(events, {names, WantedCurves::Of::kJobAndRanks}, add));
    return sender.Finish(events.ParamsOfJob(), events.warnings());
  }
  if (std::ranges::count(events.runs(), request.run(), &Run::id) == 0)
    return absl::NotFoundError(
        absl::StrCat("job ", request.id(), " has no run '",
                     Printable(request.run().substr(0, 80)), "'; `muster runs ",
                     request.id(), "` lists them"));
  RETURN_IF_ERROR(ForEachPoint(
      events, {names, WantedCurves::Of::kOneRun, request.run()}, add));
  return sender.Finish(events.ParamsOfRuns()[request.run()], events.warnings());
}

}  // namespace muster::scheduler
