#include "scheduler/agents/running_jobs.h"

#include <optional>
#include <utility>

#include "common/base/status.h"

namespace muster::scheduler {

absl::StatusOr<std::shared_ptr<const Job>> RunningJobs::Find(JobId id) {
  uint64_t commits = 0;
  {
    const absl::MutexLock lock(mutex_);
    if (const auto known = jobs_.find(id); known != jobs_.end())
      return known->second;
    commits = commits_;
  }
  ASSIGN_OR_RETURN(std::optional<Job> stored, store_.FindJob(id));
  if (!stored) return nullptr;
  auto job = std::make_shared<const Job>(*std::move(stored));
  const absl::MutexLock lock(mutex_);
  // A commit that came meanwhile may have changed it.
  if (commits == commits_ && !job->end_time && !job->attempts.empty())
    jobs_[id] = job;
  return job;
}

absl::StatusOr<std::shared_ptr<const Job>> RunningJobs::RequireLive(
    const Caller& caller, TaskId id, bool or_given_up) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Job> job, Find(id.job));
  if (const Task* task = job ? job->FindTask(id) : nullptr;
      task != nullptr && caller.IsNode(task->allocation.node) &&
      (!task->IsFinished() || (or_given_up && task->status.incomplete)))
    return job;
  return absl::FailedPreconditionError(
      "the task is over, so what it sends no longer counts");
}

void RunningJobs::Update(std::span<const Job> changed) {
  if (changed.empty()) return;
  const absl::MutexLock lock(mutex_);
  ++commits_;
  for (const Job& job : changed) {
    if (job.LiveAttempt() == nullptr) {
      jobs_.erase(job.id);
    } else {
      jobs_[job.id] = std::make_shared<const Job>(job);
    }
  }
}

void RunningJobs::ForgetAll() {
  const absl::MutexLock lock(mutex_);
  ++commits_;
  jobs_.clear();
}

}  // namespace muster::scheduler
