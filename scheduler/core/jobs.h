#ifndef MUSTER_SCHEDULER_CORE_JOBS_H_
#define MUSTER_SCHEDULER_CORE_JOBS_H_

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "absl/time/time.h"
#include "scheduler/core/accounts.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

// Owns the jobs that have not ended, and keeps those without a live attempt in
// line, pausing, or waiting for others.
class Jobs {
 public:
  Jobs(ClusterState& state, Accounts& accounts, Policy& policy,
       PassTimer& passes)
      : state_(state),
        own_(state),
        accounts_(accounts),
        policy_(policy),
        passes_(passes) {}

  // Jobs that have ended leave memory.
  void TakeChanges(Changes& changes);
  // Puts those in line whose pause is over.
  void Expire();
  absl::Duration NextDeadline() const { return pauses_.Next(); }

  Job& Add(Job job);
  Job& Get(JobId id) { return own_.jobs.at(id); }
  // Null if it has ended.
  Job* FindLive(JobId id);
  void MarkChanged(JobId id) { changed_jobs_.insert(id); }
  // Has the row of a job that has left memory written again.
  void StoreAgain(Job ended) { relabelled_jobs_.push_back(std::move(ended)); }

  // Puts a job without a live attempt in line, unless it is held, pauses or
  // awaits others.
  void Enqueue(const Job& job, absl::Duration pause = absl::ZeroDuration(),
               absl::Duration waited = absl::ZeroDuration());
  void Dequeue(const Job& job);
  void EndPause(const Job& job) {
    pauses_.Clear(job.id);
    Enqueue(job);
  }
  // What is left of a job's pause, between attempts or until it may begin.
  std::optional<absl::Duration> PauseLeft(JobId id) const;

  void End(Job& job);
  // The earliest job to have ended that this has not returned yet, or null.
  const Job* TakeEnding();
  // Its processes have started.
  void NoteStart(const Job& job) { starts_.push_back(job.id); }
  // As TakeEnding, of those that are still live.
  const Job* TakeStart();

  void AddDependent(const Job& job, JobId awaited);
  // By job: those that wait for its start, or are arrays that wait for its
  // elements. They are among its `dependents`, which can be many more.
  std::map<JobId, std::set<JobId>>& watchers() { return watchers_; }
  // By job: those that wait for it.
  std::map<JobId, std::set<JobId>>& dependents() { return dependents_; }

 private:
  const ClusterState& state_;
  JobsState& own_;
  Accounts& accounts_;
  Policy& policy_;
  PassTimer& passes_;
  Timers<JobId> pauses_;
  std::map<JobId, std::set<JobId>> dependents_;
  std::map<JobId, std::set<JobId>> watchers_;
  std::deque<JobId> endings_;
  std::deque<JobId> starts_;
  std::set<JobId> changed_jobs_;
  std::vector<Job> relabelled_jobs_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOBS_H_
