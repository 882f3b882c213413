#ifndef MUSTER_SCHEDULER_CORE_ATTEMPTS_H_
#define MUSTER_SCHEDULER_CORE_ATTEMPTS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/accounts.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/events.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/core/jobs.h"
#include "scheduler/core/node.h"
#include "scheduler/core/node_index.h"
#include "scheduler/core/nodes.h"
#include "scheduler/core/order_queue.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

inline constexpr size_t kCheckpointsKept = 3;
// After a gang's failure, a node of it that is silent is most likely the cause.
inline constexpr absl::Duration kFailedGangTimeout = absl::Seconds(10);

// Owns the live attempts: it starts them, follows their tasks' phases and
// saves, stops them, and decides what follows each.
class Attempts {
 public:
  Attempts(ClusterState& state, Jobs& jobs, Nodes& nodes, NodeIndex& index,
           Accounts& accounts, OrderQueue& orders, PassTimer& passes)
      : state_(state),
        own_(state),
        jobs_(jobs),
        nodes_(nodes),
        index_(index),
        accounts_(accounts),
        orders_(orders),
        passes_(passes) {}

  // For a job that was loaded with a live attempt.
  void Adopt(const Job& job);
  // Gives up the silent tasks of gangs that have failed.
  void Expire();
  absl::Duration NextDeadline() const { return failed_gangs_.Next(); }

  // With one allocation for each node rank.
  void Start(JobId id, std::vector<TaskAllocation> allocations,
             SchedulingInfo scheduling);
  // For an attempt that has started since the last changes were taken.
  void Reallocate(JobId id, std::vector<TaskAllocation> allocations);
  void Apply(Node& node, const TaskReport& report);
  // These two are FAILED_PRECONDITION if the task has finished or was given up.
  absl::Status OfferPart(TaskId id, Part part);
  absl::Status CommitCheckpoint(Checkpoint checkpoint);
  // Has the policy and the tasks see that the job's spec has changed.
  void Refresh(const Job& job) {
    Reevaluate(job.id);
    orders_.TellTasks(job);
  }

  // Stops the live attempt, unless it is stopping already for more than a
  // resize.
  void Interrupt(Job& job, Interruption interruption);
  // Also if it is stopping: its own failure was then the fault's first sign.
  void StopForGpuFault(Job& job, std::string words);
  // The node's stream has ended.
  void NoteSilence(const Node& node);
  void GiveUpTask(Node& node, TaskId id, const std::string& cause);

 private:
  absl::StatusOr<Job*> JobOfLiveTask(TaskId id);
  void Allocate(Job& job, std::vector<TaskAllocation> allocations);
  void BeginRunning(const Job& job, absl::Duration since);
  // Brings the accounts up to what the job's tasks hold now.
  void Recharge(Running& running, int more_jobs = 0);
  // The policy may now resize an elastic job, and take its extra GPUs.
  void NoteCheckpoint(const Job& job);
  // Returns whether it is news.
  bool TakeSilence(const Job& job, Task& task, const Silence& silence);
  // Moves an attempt on, as far as its tasks allow.
  void Advance(Job& job);
  void EndAttempt(Job& job);
  void SetGoal(Job& job, Goal goal);
  // Has the policy look again at a job that runs.
  void Reevaluate(JobId id);
  bool IsAway(const Task& task) const;
  void GiveUpSilentTasks(JobId id);

  const ClusterState& state_;
  AttemptsState& own_;
  Jobs& jobs_;
  Nodes& nodes_;
  NodeIndex& index_;
  Accounts& accounts_;
  OrderQueue& orders_;
  PassTimer& passes_;
  Timers<JobId> failed_gangs_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_ATTEMPTS_H_
