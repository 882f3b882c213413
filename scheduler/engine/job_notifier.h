#ifndef MUSTER_SCHEDULER_ENGINE_JOB_NOTIFIER_H_
#define MUSTER_SCHEDULER_ENGINE_JOB_NOTIFIER_H_

#include <map>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// Wakes the threads that follow a job when its state or its log has changed. It
// carries no data: each follower reads from the disk at its own pace, so a slow
// one costs no memory and holds nobody up. Safe for any number of threads.
class JobNotifier {
 public:
  // Notices every change from its construction on.
  class Subscription {
   public:
    Subscription(JobNotifier& notifier, JobId job);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Returns at the timeout, or once the job has changed since the last call.
    void Wait(absl::Duration timeout);

   private:
    friend class JobNotifier;

    JobNotifier& notifier_;
    std::multimap<JobId, Subscription*>::iterator entry_;
    absl::Mutex mutex_;
    bool changed_ ABSL_GUARDED_BY(mutex_) = false;
  };

  void Notify(JobId job);

 private:
  absl::Mutex mutex_;
  std::multimap<JobId, Subscription*> subscriptions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_ENGINE_JOB_NOTIFIER_H_
