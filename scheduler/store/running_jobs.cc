#include "scheduler/store/running_jobs.h"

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

void RunningJobs::Forget(std::span<const Job> changed) {
  if (changed.empty()) return;
  const absl::MutexLock lock(mutex_);
  ++commits_;
  for (const Job& job : changed) jobs_.erase(job.id);
}

void RunningJobs::ForgetAll() {
  const absl::MutexLock lock(mutex_);
  ++commits_;
  jobs_.clear();
}

}  // namespace muster::scheduler
