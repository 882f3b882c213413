#ifndef MUSTER_SCHEDULER_METRICS_JOB_EVENTS_H_
#define MUSTER_SCHEDULER_METRICS_JOB_EVENTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/params.h"
#include "common/events/event.h"
#include "scheduler/core/job.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/metrics/event_blocks.h"

namespace muster::scheduler {

// Who has reported something: a rank, within one of MLflow's runs or outside
// them all.
struct EventSource {
  auto operator<=>(const EventSource&) const = default;

  int rank = 0;
  std::string run;
  EventOrigin origin = EventOrigin::kReported;
};

// As muster.v1.Run.
struct Run {
  std::string id;
  std::string name;
  std::string parent;
  std::string status;
  std::string folder;
  int attempt = 0;
  int rank = 0;
};

// The events files of a job's attempts and nodes, with an index of who has
// reported what. `logs` and `job` must outlive it.
class JobEvents {
 public:
  // For each source of a metric, the lowest step that it names.
  using Reporters = std::map<EventSource, int64_t>;
  using Metrics = absl::flat_hash_map<std::string, Reporters>;
  using SeriesVisitor = absl::FunctionRef<absl::Status(
      const EventSource&, const EventBlock::Series&)>;

  static absl::StatusOr<JobEvents> Read(const LogStore& logs, const Job& job);

  // Attempts go by their place in the job.
  size_t attempts() const { return attempts_.size(); }
  const Metrics& MetricsOf(size_t attempt) const {
    return attempts_[attempt].metrics;
  }
  absl::Status ForEachSeries(size_t attempt, SeriesVisitor visit) const;

  // Those of one metric's or parameter's sources that speak for the job: any
  // outside MLflow's runs, or else those of runs that are not nested, and have
  // not failed unless all have. What the agent has read in its files counts
  // only where there is none of those.
  std::vector<EventSource> PrimarySourcesAmong(
      std::vector<EventSource> sources) const;

  // Values are JSON. The job's are its spec's, and over them those that its
  // lowest rank has reported, unless its runs disagree.
  Params ParamsOfJob() const;
  std::map<std::string, Params> ParamsOfRuns() const;

  const std::vector<Run>& runs() const { return runs_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct AttemptEvents {
    Metrics metrics;
    std::map<std::string, std::map<EventSource, std::string>> params;
    // Each with its task's first rank. Long files are read again instead.
    std::optional<std::vector<std::pair<int, EventBlock>>> blocks;
  };

  JobEvents(const LogStore& logs, const Job& job) : logs_(&logs), job_(&job) {}

  absl::Status ForEachBlockOf(
      const Attempt& attempt,
      absl::FunctionRef<absl::Status(const Task&, EventBlock&)> visit) const;
  void Index(const Attempt& attempt, const Task& task, const EventBlock& block);
  void Describe(const Attempt& attempt, const EventSource& source,
                const EventBlock::Source& said);

  const LogStore* logs_;
  const Job* job_;
  std::vector<AttemptEvents> attempts_;
  std::vector<Run> runs_;
  absl::flat_hash_map<std::string, size_t> places_of_runs_;
  std::vector<std::string> warnings_;
  int64_t warning_count_ = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_METRICS_JOB_EVENTS_H_
