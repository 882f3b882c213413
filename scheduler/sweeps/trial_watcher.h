#ifndef MUSTER_SCHEDULER_SWEEPS_TRIAL_WATCHER_H_
#define MUSTER_SCHEDULER_SWEEPS_TRIAL_WATCHER_H_

#include <set>
#include <thread>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// Tells the core what trials report at their sweeps' rungs. It reads on a
// thread of its own, since metrics stay out of the core. Safe for any number of
// threads.
class TrialWatcher {
 public:
  TrialWatcher(Store& store, const LogStore& logs, Engine& engine)
      : store_(store),
        logs_(logs),
        engine_(engine),
        thread_(&TrialWatcher::Run, this) {}
  TrialWatcher(const TrialWatcher&) = delete;
  TrialWatcher& operator=(const TrialWatcher&) = delete;
  ~TrialWatcher();

  // The trial has appended events.
  void Notice(JobId trial);
  // These were a task's last. It returns once the core knows whether the trial
  // has reported its goal.
  absl::Status NoticeLast(const Job& trial);

 private:
  void Run();
  absl::Status Examine(JobId id) const;
  absl::Status LookForGoal(const Job& sweep, const Job& trial) const;

  Store& store_;
  const LogStore& logs_;
  Engine& engine_;
  absl::Mutex mutex_;
  std::set<JobId> noticed_ ABSL_GUARDED_BY(mutex_);
  bool stop_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SWEEPS_TRIAL_WATCHER_H_
