#ifndef MUSTER_SCHEDULER_API_SCHEDULE_RUNNER_H_
#define MUSTER_SCHEDULER_API_SCHEDULE_RUNNER_H_

#include <map>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/submit_rules.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"

namespace muster::scheduler {

// Submits the jobs of schedules, as their owners would, on a thread of its own.
// A job's request id has its schedule and its time, so no restart or takeover
// makes two. It must last as long as the process.
class ScheduleRunner {
 public:
  // The arguments must last too.
  absl::Status Start(const JobStorage& storage, Engine& engine,
                     const SubmitRules& rules);
  // For jobs that were committed. It never blocks.
  void Notice(std::span<const Job> jobs);

 private:
  JobId AwaitDue();
  absl::Status Fire(JobId id);
  // An error says why this time is skipped. UNAVAILABLE is first tried again.
  absl::StatusOr<JobId> SubmitNext(const Job& job);

  const JobStorage* storage_ = nullptr;
  Engine* engine_ = nullptr;
  const SubmitRules* rules_ = nullptr;
  std::map<JobId, int> tries_;  // Of the present time. Only the thread uses it.
  absl::Mutex mutex_;
  absl::CondVar changed_;
  std::map<JobId, absl::Time> next_times_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SCHEDULE_RUNNER_H_
