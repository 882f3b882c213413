#ifndef MUSTER_SCHEDULER_API_FOLLOWERS_H_
#define MUSTER_SCHEDULER_API_FOLLOWERS_H_

#include <deque>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// The calls that follow a job. They share a few threads, and one that waits for
// its job or for its client holds none. Nothing is queued for them: each reads
// from the disk at its own pace. Safe for any number of threads.
class Followers {
 public:
  class Follower {
   public:
    // Takes one step. It must lead to one call of Resume, Sleep or Remove, and
    // is not called again before that.
    virtual void Advance(bool job_may_have_changed) = 0;

   protected:
    ~Follower() = default;

   private:
    friend class Followers;

    std::multimap<JobId, Follower*>::iterator entry_;
    bool is_asleep_ = false;
    bool was_woken_ = false;  // Since its step began.
    bool job_may_have_changed_ = true;
  };

  Followers();
  ~Followers();

  // Returns false, and does not add it, if there are too many.
  bool Add(Follower& follower, JobId job);
  void Resume(Follower& follower);
  // Until the timeout, or until it is woken.
  void Sleep(Follower& follower, absl::Duration timeout);
  void Wake(Follower& follower);
  void Remove(Follower& follower);

  void NoteChange(JobId job);
  // The job is as it was, but has printed more.
  void NoteLogs(JobId job);

  static constexpr size_t kMost = 10'000;

 private:
  void Work();
  void WakeLocked(Follower& follower) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  absl::CondVar has_work_;
  std::multimap<JobId, Follower*> by_job_ ABSL_GUARDED_BY(mutex_);
  std::deque<Follower*> ready_ ABSL_GUARDED_BY(mutex_);
  Timers<Follower*> sleepers_ ABSL_GUARDED_BY(mutex_);
  bool stop_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

// Apart, since a watch may wait for a commit, and a log must not wait for that.
struct JobFollowers {
  Followers of_state;
  Followers of_logs;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_FOLLOWERS_H_
