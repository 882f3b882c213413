#ifndef MUSTER_SCHEDULER_CORE_JOB_CONTROLLER_H_
#define MUSTER_SCHEDULER_CORE_JOB_CONTROLLER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/accounts.h"
#include "scheduler/core/array_controller.h"
#include "scheduler/core/attempts.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/dependency_controller.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/jobs.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/sweep_controller.h"

namespace muster::scheduler {

// Takes what users ask of jobs. Each call leaves a job that has ended as it is,
// and what is done to an array is done to its elements.
class JobController {
 public:
  JobController(const ClusterState& state, Jobs& jobs, Attempts& attempts,
                Accounts& accounts, ArrayController& arrays,
                SweepController& sweeps, Policy& policy)
      : state_(state),
        jobs_(jobs),
        attempts_(attempts),
        accounts_(accounts),
        arrays_(arrays),
        sweeps_(sweeps),
        policy_(policy),
        dependencies_(state, jobs, arrays) {}

  void Load(std::vector<Job> jobs, JobId last_id);
  // Tells arrays and dependents of the jobs that have started or ended.
  void AnnounceEndings();

  // ABORTED if a dependency is neither live nor among `endings`.
  absl::StatusOr<JobId> Submit(Submission submission);
  // All or none. In `after` and `inputs`, the id -N is the N-th of these.
  absl::StatusOr<std::vector<JobId>> SubmitAll(
      std::vector<Submission> submissions);
  // For a job that waits, or an array of which nothing has started. It keeps
  // its id, and so its place among its equals. `spec` has the same `array` and
  // `after`.
  absl::Status Change(JobId id, JobSpec spec);
  // For a job that has been placed. Zero is its queue's default.
  absl::Status ChangeTimeLimit(JobId id, absl::Duration limit);
  // Gives any job, even one that has ended, the name, tags, note and pin of
  // `labels`. ABORTED if it has ended since `stored` was read.
  absl::Status Relabel(Job stored, const v1::JobSpec& labels);
  void SetSchedule(JobId id, Schedule schedule);
  void Cancel(JobId id, std::string cancellation) {
    arrays_.Cancel(id, std::move(cancellation));
  }
  void Hold(JobId id, std::string hold, bool stop);
  void Release(JobId id);

 private:
  void Adopt(const Job& job);
  absl::Status CheckSubmission(Submission& submission);
  JobId Accept(Submission submission);

  const ClusterState& state_;
  Jobs& jobs_;
  Attempts& attempts_;
  Accounts& accounts_;
  ArrayController& arrays_;
  SweepController& sweeps_;
  Policy& policy_;
  DependencyController dependencies_;
  JobId last_job_id_ = {};
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_JOB_CONTROLLER_H_
