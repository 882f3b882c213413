#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/failure_streaks.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

inline constexpr size_t kCheckpointsKept = 3;
// When most nodes are silent, the fault is more likely ours than theirs.
inline constexpr int kMassSilenceFactor = 3;

struct Timeouts {
  // From the end of a node's stream until its jobs are requeued.
  absl::Duration node = absl::Minutes(1);
  // How long a node that failed job after job is set aside.
  absl::Duration probation = absl::Minutes(10);
};

struct Submission {
  JobSpec spec;
  std::string owner;
  std::string request_id;
  std::optional<Checkpoint> resume_from;
};

struct TaskReport {
  TaskId id;
  TaskStatus status;
  int master_port = 0;
};

// An agent's first message.
struct Greeting {
  std::string agent_process;
  int64_t stream_number = 0;
  Machine machine;
  Health health;
  std::vector<TaskReport> reports;  // Of every task that it has.
};

// The scheduler's core, a pure state machine. The caller tells it the time,
// feeds it a batch of events, one method each, then calls Settle and does the
// I/O that the result asks for. It has no clock, and one thread owns it.
class Cluster {
 public:
  // Every node starts offline, with the whole timeout before it.
  Cluster(SavedState saved, std::unique_ptr<Policy> policy, Timeouts timeouts,
          Instant now);

  void SetTime(Instant now) { now_ = now; }

  // Acts on the timeouts that have run out, runs a scheduling pass, and hands
  // over all that changed since the last. Jobs that have ended leave memory.
  Changes Settle();

  // By the steady clock: when Settle has work even without an event.
  absl::Duration NextDeadline() const;

  // Events of jobs: cluster_jobs.cc. Each leaves a job that has ended as it is.

  absl::StatusOr<JobId> Submit(Submission submission);
  // A job whose outcome is already decided keeps it, but is not tried again.
  void Cancel(JobId id, std::string cancellation);
  void Hold(JobId id, std::string hold, bool stop);
  void Release(JobId id);
  void Report(SessionId session, const TaskReport& report);
  // FAILED_PRECONDITION if its task has finished or was given up.
  absl::Status CommitCheckpoint(Checkpoint checkpoint);

  // Events of nodes: cluster_nodes.cc.

  // UNAVAILABLE if the agent should try again, and ALREADY_EXISTS if not.
  absl::Status Attach(SessionId session, Greeting greeting);
  void Report(SessionId session, Health health);
  // Silence is not death: the node's tasks stay as they are, until the timeout.
  void Detach(SessionId session);
  absl::Status Drain(std::string_view name, std::string words, bool evict);
  absl::Status Resume(std::string_view name);
  // No indices is all of them. No words offers them again.
  absl::Status Withhold(std::string_view name, std::span<const int> indices,
                        const std::optional<std::string>& words);
  // For an offline node. With `force`, its tasks count as lost.
  absl::Status ForgetNode(std::string_view name, bool force);

  const ClusterState& state() const { return state_; }
  absl::Time now() const { return now_.wall; }

  // For a job in `state().waiting`.
  WaitReason ExplainWait(const Job& job) const {
    return policy_->Explain(state_, job);
  }
  // What is left of a job's pause between attempts, if it is in one.
  std::optional<absl::Duration> BackoffLeft(JobId id) const;
  // What is left of an offline node's timeout, unless it is lost already.
  std::optional<absl::Duration> PatienceLeft(const std::string& node) const;

 private:
  // cluster.cc
  // Brings a node's free resources and its place in the index up to date.
  void Recount(Node& node);
  const Task& TaskOf(TaskId id) const;
  Orders OrdersFor(Node& node, const std::set<TaskId>& changed);

  // cluster_jobs.cc
  // Null if it has ended.
  Job* FindLiveJob(JobId id);
  // Puts a job without a live attempt in line, unless it is held or pauses.
  void Enqueue(const Job& job, absl::Duration pause = absl::ZeroDuration());
  void Dequeue(const Job& job);
  void Start(JobId id, std::vector<Grant> grants);
  void Apply(Node& node, const TaskReport& report);
  void GiveUpTask(Node& node, TaskId id, const std::string& cause);
  // Moves an attempt on, as far as its tasks allow.
  void Advance(Job& job);
  void EndAttempt(Job& job);
  // Stops the live attempt, unless it is stopping already.
  void Interrupt(Job& job, Interruption interruption);
  void SetGoal(Job& job, Goal goal);

  // cluster_nodes.cc
  absl::StatusOr<Node*> FindNode(std::string_view name);
  Node* NodeOf(SessionId session);
  void TakeHealth(Node& node, Health health);
  void SetAside(Node& node, std::string words, bool on_probation);
  // For a change of what is stored of it.
  void Touch(Node& node);
  void JudgeNodes(const Job& job);
  void ClearRecord(const std::string& name);
  void ExpireNodeTimers();

  ClusterState state_;
  std::unique_ptr<Policy> policy_;
  Timeouts timeouts_;
  Instant now_;
  JobId last_job_id_;
  std::map<SessionId, std::string> node_of_session_;
  FailureStreaks streaks_;

  Timers<JobId> backoffs_;
  Timers<std::string> silences_;  // Of every node that is offline and not lost.
  std::set<std::string>
      reprieved_;                   // Those given more time for a mass silence.
  Timers<std::string> probations_;  // Of suspects too.

  // Since the last Settle.
  std::set<JobId> changed_jobs_;
  std::set<std::string> changed_nodes_;
  std::map<std::string, std::set<TaskId>> changed_tasks_;  // By node.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_H_
