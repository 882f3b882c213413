#ifndef MUSTER_SCHEDULER_AGENTS_ENVIRONMENT_BUILDS_H_
#define MUSTER_SCHEDULER_AGENTS_ENVIRONMENT_BUILDS_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/agents/running_jobs.h"
#include "scheduler/agents/tracker.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

// Has one task build each of a user's environments, while the others wait. Safe
// for any number of threads.
class EnvironmentBuilds {
 public:
  EnvironmentBuilds(const JobStorage& storage, RunningJobs& running,
                    Tracker& tracker)
      : storage_(storage), running_(running), tracker_(tracker) {}

  // See AgentService.ShareEnvironment. `job` has the request's task.
  absl::StatusOr<wire::ShareEnvironmentResponse> Share(
      const Job& job, const wire::ShareEnvironmentRequest& request);

 private:
  absl::Status Store(const Job& job, const std::string& name,
                     const std::string& digest);
  absl::Status NoteUsed(const std::string& name, const std::string& digest);
  // Empty unless that task is still getting ready.
  std::string NodeOfBuilder(TaskId id);

  const JobStorage& storage_;
  RunningJobs& running_;
  Tracker& tracker_;
  absl::Mutex mutex_;
  // By the names of their properties.
  std::map<std::string, TaskId> builders_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_ENVIRONMENT_BUILDS_H_
