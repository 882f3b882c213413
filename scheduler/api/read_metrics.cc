#include <map>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/logs/events.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kMaxWarnings = 20;

// By metric: the step from which later attempts have replaced its points.
using Cutoffs = std::map<std::string, int64_t>;

using Visitor =
    absl::FunctionRef<absl::Status(const Task&, const absl::StatusOr<Event>&)>;

absl::Status ForEachEvent(const LogStore& logs, JobId job,
                          const Attempt& attempt, Visitor visit) {
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    RETURN_IF_ERROR(ReadEvents(logs.EventsLog({job, attempt.number, rank}),
                               task.IsFinished(),
                               [&](const absl::StatusOr<Event>& event) {
                                 return visit(task, event);
                               }));
  }
  return absl::OkStatus();
}

// One for each attempt.
absl::StatusOr<std::vector<Cutoffs>> FindCutoffs(const LogStore& logs,
                                                 const Job& job) {
  std::vector<Cutoffs> all(job.attempts.size());
  for (int64_t later = std::ssize(all) - 1; later > 0; --later) {
    Cutoffs& cutoffs = all[later - 1] = all[later];
    RETURN_IF_ERROR(ForEachEvent(
        logs, job.id, job.attempts[later],
        [&](const Task&, const absl::StatusOr<Event>& event) {
          if (!event.ok() || !event->step) return absl::OkStatus();
          for (const auto& [name, value] : event->metrics) {
            int64_t& cutoff =
                cutoffs.try_emplace(name, *event->step).first->second;
            cutoff = std::min(cutoff, *event->step);
          }
          return absl::OkStatus();
        }));
  }
  return all;
}

// Gathers events into series, and sends them a megabyte at a time.
class MetricsSender {
 public:
  explicit MetricsSender(const Stream<v1::ReadMetricsResponse>& stream)
      : stream_(stream) {}

  absl::Status Add(const Event& event, const Cutoffs& cutoffs) {
    for (const auto& [name, value] : event.metrics) {
      const auto cutoff = cutoffs.find(name);
      if (event.step && cutoff != cutoffs.end() &&
          *event.step >= cutoff->second)
        continue;

      v1::MetricSeries*& series = series_[name];
      if (series == nullptr) {
        series = part_.add_series();
        series->set_name(name);
        bytes_ += std::ssize(name);
      }
      // A point without a step follows the one before it.
      int64_t& next_step = next_steps_[name];
      series->add_steps(event.step.value_or(next_step));
      series->add_values(value);
      next_step = event.step.value_or(next_step) + 1;
      bytes_ += 20;
    }
    for (const auto& [name, value] : event.params) {
      (*part_.mutable_params())[name] = value;
      bytes_ += std::ssize(name) + std::ssize(value);
    }
    return bytes_ >= kMiB ? Flush() : absl::OkStatus();
  }

  void Warn(std::string warning) {
    if (++warnings_ <= kMaxWarnings) part_.add_warnings(std::move(warning));
  }

  absl::Status Finish() {
    if (warnings_ > kMaxWarnings)
      part_.add_warnings(
          absl::StrCat(warnings_ - kMaxWarnings, " more lines were skipped"));
    return Flush();
  }

 private:
  absl::Status Flush() {
    series_.clear();
    bytes_ = 0;
    return stream_.Send(std::exchange(part_, {}));
  }

  const Stream<v1::ReadMetricsResponse>& stream_;
  v1::ReadMetricsResponse part_;
  std::map<std::string, v1::MetricSeries*> series_;  // Those of `part_`.
  std::map<std::string, int64_t> next_steps_;
  int64_t bytes_ = 0;
  int64_t warnings_ = 0;
};

}  // namespace

absl::Status ReadMetrics(const Backend& backend,
                         const v1::ReadMetricsRequest& request,
                         const Stream<v1::ReadMetricsResponse>& stream) {
  ASSIGN_OR_RETURN(const Job job, RequireSingleJob(backend, request.id()));
  MetricsSender sender(stream);
  ASSIGN_OR_RETURN(const std::vector<Cutoffs> cutoffs,
                   FindCutoffs(backend.logs, job));
  for (const Attempt& attempt : job.attempts) {
    RETURN_IF_ERROR(ForEachEvent(
        backend.logs, job.id, attempt,
        [&](const Task& task, const absl::StatusOr<Event>& event) {
          if (event.ok())
            return sender.Add(*event, cutoffs[attempt.number - 1]);
          sender.Warn(absl::StrCat("the events file on ", task.grant.node, ": ",
                                   event.status().message()));
          return absl::OkStatus();
        }));
  }
  return sender.Finish();
}

}  // namespace muster::scheduler
