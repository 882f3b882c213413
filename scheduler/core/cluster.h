#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_H_

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/policy.h"

namespace muster::scheduler {

struct Submission {
  JobSpec spec;
  std::string owner;
  std::string request_id;
};

struct TaskReport {
  TaskId id;
  TaskStatus status;
  int master_port = 0;
};

// The scheduler's core, a pure state machine. The caller feeds it a batch of
// events, one method each, then calls Settle and does the I/O that the result
// asks for. It has no clock, and one thread owns it.
class Cluster {
 public:
  // Every node starts offline.
  Cluster(SavedState saved, std::unique_ptr<Policy> policy);

  absl::StatusOr<JobId> Submit(Submission submission, absl::Time now);

  // Does nothing to a job that has ended or whose outcome is already decided.
  void Cancel(JobId id, std::string cancellation, absl::Time now);

  // An agent has connected; `reports` cover every task that it has.
  // UNAVAILABLE if it should try again, and ALREADY_EXISTS if it should not.
  absl::Status Attach(SessionId session, std::string agent_process,
                      Machine machine, std::span<const TaskReport> reports,
                      absl::Time now);
  void Report(SessionId session, const TaskReport& report, absl::Time now);
  // Silence is not death: the node's tasks stay as they are.
  void Detach(SessionId session);

  // For an offline node. With `force`, its tasks count as lost.
  absl::Status ForgetNode(std::string_view name, bool force, absl::Time now);

  // Runs a scheduling pass, and hands over all that changed since the last.
  // Jobs that have ended leave memory here.
  Changes Settle(absl::Time now);

  const ClusterState& state() const { return state_; }
  // For a job that waits.
  WaitReason ExplainWait(const Job& job) const {
    return policy_->Explain(state_, job);
  }

 private:
  void Enqueue(const Job& job);
  void Dequeue(const Job& job);
  void Start(JobId id, std::vector<Grant> grants, absl::Time now);
  void Apply(Node& node, const TaskReport& report, absl::Time now);
  // Moves an attempt on, as far as its tasks allow.
  void Advance(Job& job, absl::Time now);
  void SetGoal(Job& job, Goal goal);
  // Brings a node's free resources and its place in the index up to date.
  void Recount(Node& node);
  const Task& TaskOf(TaskId id) const;
  Orders OrdersFor(const Node& node, const std::set<TaskId>& changed) const;

  ClusterState state_;
  std::unique_ptr<Policy> policy_;
  JobId last_job_id_;
  std::map<SessionId, std::string> node_of_session_;

  // Since the last Settle.
  std::set<JobId> changed_jobs_;
  std::set<std::string> changed_machines_;
  std::map<std::string, std::set<TaskId>> changed_tasks_;  // By node.
  std::set<SessionId> new_sessions_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_H_
