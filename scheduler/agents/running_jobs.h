#ifndef MUSTER_SCHEDULER_AGENTS_RUNNING_JOBS_H_
#define MUSTER_SCHEDULER_AGENTS_RUNNING_JOBS_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// The committed state of the jobs whose tasks call the scheduler, so that a
// line of a log costs no query. Safe for any number of threads.
class RunningJobs {
 public:
  explicit RunningJobs(Store& store) : store_(store) {}

  // Null if there is no such job.
  absl::StatusOr<std::shared_ptr<const Job>> Find(JobId id);

  // The same if the caller runs this task. This is the fence: what a task that
  // was given up still sends must not count, unless `or_given_up`.
  absl::StatusOr<std::shared_ptr<const Job>> RequireLive(
      const Caller& caller, TaskId id, bool or_given_up = false);

  // For those of each commit, before any agent hears of it.
  void Update(std::span<const Job> changed);
  // After a commit that failed, and so may or may not have happened.
  void ForgetAll();

 private:
  Store& store_;
  absl::Mutex mutex_;
  // None has ended, so a later commit replaces or removes each.
  absl::flat_hash_map<JobId, std::shared_ptr<const Job>> jobs_
      ABSL_GUARDED_BY(mutex_);
  uint64_t commits_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_RUNNING_JOBS_H_
