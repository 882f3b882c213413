#ifndef MUSTER_SCHEDULER_CORE_CLUSTER_H_
#define MUSTER_SCHEDULER_CORE_CLUSTER_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/core/changes.h"
#include "scheduler/core/cluster_state.h"
#include "scheduler/core/failure_streaks.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job_spec.h"
#include "scheduler/core/policy.h"
#include "scheduler/core/timers.h"

namespace muster::scheduler {

inline constexpr size_t kCheckpointsKept = 3;
// When most nodes are silent, the fault is more likely ours than theirs.
inline constexpr int kMassSilenceFactor = 3;
// A job that has run to its end needs only its files, so they are waited for.
inline constexpr int kResultsPatienceFactor = 10;
// After a gang's failure, a node of it that is silent is most likely the cause.
inline constexpr absl::Duration kPatienceOfFailedGang = absl::Seconds(10);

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
  std::optional<Save> restore;
  JobId folder_id = {};
  // How those of `spec.after` ended that have: the core has forgotten them.
  std::map<JobId, JobState> endings;
  // It is refused if its owner has this many jobs that have not ended.
  int64_t most_unended = INT64_MAX;
};

struct TaskReport {
  TaskId id;
  TaskStatus status;
  int first_port = 0;
};

// An agent's first message.
struct Greeting {
  std::string agent_process;
  int64_t stream_number = 0;
  Machine machine;
  Health health;
  std::vector<TaskReport> reports;  // Of every task that it has.
};

absl::Status NoSuchPool(std::string_view name);

// The scheduler's core, a pure state machine. The caller tells it the time,
// feeds it a batch of events, one method each, then calls Settle and does the
// I/O that the result asks for. It has no clock, and one thread owns it.
class Cluster final : private Policy::Actions {
 public:
  // Every node starts offline, with the whole timeout before it.
  Cluster(SavedState saved, std::unique_ptr<Policy> policy, Timeouts timeouts,
          Instant now);

  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  void SetTime(Instant now) { state_.now = now; }

  // Acts on the timeouts that have run out and on the jobs that have ended, and
  // runs a scheduling pass if anything calls for one.
  void Reconsider();
  // Does that, and hands over all that changed since the last call. Jobs that
  // have ended leave memory.
  Changes Settle();

  // By the steady clock: when Settle has work even without an event.
  absl::Duration NextDeadline() const;

  // Events of jobs: cluster_jobs.cc. Each leaves a job that has ended as it is.

  // What is done to an array is done to its elements.
  // ABORTED if one of `spec.after` is neither live nor among `endings`.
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
  // A job whose outcome is already decided keeps it, but is not tried again.
  void Cancel(JobId id, std::string cancellation);
  void Hold(JobId id, std::string hold, bool stop);
  void Release(JobId id);
  void Report(SessionId session, const TaskReport& report);
  // These two are FAILED_PRECONDITION if the task has finished or was given up.
  absl::Status OfferPart(TaskId id, Part part);
  absl::Status CommitCheckpoint(Checkpoint checkpoint);

  // Events of sweeps: cluster_sweeps.cc.
  // `results` are what the trial reported at the first few rungs. Those that
  // are known already change nothing.
  void ReportResults(JobId sweep, JobId trial, std::span<const double> results);
  // A trial has reported these. It must be told before the trial ends.
  void ReportMetricNames(JobId sweep, const std::set<std::string>& names);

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
  // An empty value takes a label off.
  absl::Status Label(std::string_view name, const Labels& labels);
  // For an offline node. With `force`, its tasks count as lost.
  absl::Status ForgetNode(std::string_view name, bool force);

  // Events of queues and users: cluster_accounts.cc. Running jobs are not
  // stopped for a lower limit.
  void SetQueue(QueueRecord record);
  // FAILED_PRECONDITION while it has live jobs.
  absl::Status RemoveQueue(std::string_view name);
  void SetLimits(const std::string& user, UserLimits limits);

  // Events of pools: cluster_pools.cc.

  // Makes or changes one, and forgets what it had learnt.
  void SetPool(PoolSettings settings);
  // Without `force` it stays until its provider has listed no machine.
  absl::Status RemovePool(std::string_view name, bool force);
  void EmptyPools();
  // What a provider answered. `asked` is as it was before the question.
  void ReportCreation(const Rental& asked, const absl::Status& outcome);
  void ReportDeletion(const Rental& asked, const absl::Status& outcome);
  // A machine that no rental accounts for is to be deleted.
  void ReportMachines(const Pool& asked,
                      const absl::StatusOr<std::set<std::string>>& listed);

  const ClusterState& state() const { return state_; }
  absl::Time now() const { return state_.now.wall; }

  // For a job in `state().waiting`, right after Reconsider.
  WaitReason ExplainWait(const Job& job) const {
    return policy_->Explain(state_, job);
  }
  Prospects Foresee(const Job& job) const {
    return policy_->Foresee(state_, job);
  }
  // The live array with this element, if that is yet to be made. Otherwise
  // null.
  const Job* ArrayToMake(JobId element) const;

  // What is left of a job's pause, between attempts or until it may begin.
  std::optional<absl::Duration> PauseLeft(JobId id) const;
  // What is left of an offline node's timeout, unless it is lost already.
  std::optional<absl::Duration> PatienceLeft(const std::string& node) const;

 private:
  // cluster.cc
  void Adopt(Job& job);
  void CallForPass() { next_pass_ = -absl::InfiniteDuration(); }
  const Task& TaskOf(TaskId id) const;
  Orders OrdersFor(Node& node, const std::set<TaskId>& changed);

  // cluster_jobs.cc
  // Null if it has ended.
  Job* FindLiveJob(JobId id);
  absl::StatusOr<Job*> JobOfLiveTask(TaskId id);
  absl::Status CheckSubmission(Submission& submission);
  JobId Accept(Submission submission);
  // Puts a job without a live attempt in line, unless it is held, pauses or
  // awaits others.
  void Enqueue(const Job& job, absl::Duration pause = absl::ZeroDuration(),
               absl::Duration waited = absl::ZeroDuration());
  void Dequeue(const Job& job);
  void Start(JobId id, std::vector<Grant> grants, Terms terms) override;
  void Preempt(JobId id, std::string words) override;
  // Lets the next element follow, or an array would wait out one grace for
  // each.
  void Promise(JobId id) override { PassFront(state_.jobs.at(id)); }
  void Apply(Node& node, const TaskReport& report);
  void GiveUpTask(Node& node, TaskId id, const std::string& cause);
  // Moves an attempt on, as far as its tasks allow.
  void Advance(Job& job);
  void EndAttempt(Job& job);
  void End(Job& job);
  // Stops the live attempt, unless it is stopping already.
  void Interrupt(Job& job, Interruption interruption);
  void SetGoal(Job& job, Goal goal);
  // Sends the tasks that still run their assignments anew.
  void TellTasks(const Job& job);
  // Has the policy look again at a job that runs.
  void Reappraise(JobId id);

  // cluster_links.cc: arrays and dependencies.
  // As FindLiveJob, but it makes an array's element if need be.
  Job* FindOrMakeJob(JobId id);
  Job& MakeElement(Job& array, JobId id);
  // If this element is its array's front, the next one takes that over.
  void PassFront(const Job& element);
  void MakeFront(Job& array);
  std::vector<JobId> LiveElements(const Job& array) const;
  void CancelArray(Job& array);
  void CountElement(const Job& element);
  // What a singleton waits for.
  std::vector<Dependency> NamesakesOf(const Submission& submission) const;
  // Cancels the job if it needs the array to succeed, and that no longer can.
  void GiveUpOnArray(Job& job, const Job& array);
  absl::Status CheckDependencies(const Submission& submission) const;
  void Await(Job& job, const std::map<JobId, JobState>& endings);
  void Resolve(Job& job, JobId dependency, JobState ending);
  void AnnounceEndings();

  // cluster_sweeps.cc
  void SetSweepDeadline(const Job& array);
  void ExpireSweeps();

  // cluster_accounts.cc
  absl::Status ApplyQueueAndLimits(JobSpec& spec, const User& owner) const;
  User& UserNamed(const std::string& name);
  // Enters the job's live attempt in `state_.running` and the accounts.
  void BeginRunning(const Job& job, absl::Duration since);
  void Charge(Running& running, int64_t milligpus, int jobs);
  // Brings what follows from a node's tasks, and its place in the groups, up to
  // date.
  void Recount(Node& node);
  void Revise(const Node& node);
  // Recounts, after any other change of the node.
  void Reindex(Node& node);
  void LeaveGroups(Node& node);
  void RebuildGroups();

  // cluster_nodes.cc
  absl::StatusOr<Node*> FindNode(std::string_view name);
  Node* NodeOf(SessionId session);
  void TakeHealth(Node& node, Health health);
  void SetAside(Node& node, std::string words, bool on_probation);
  // For a change of what is stored of it.
  void Touch(Node& node);
  void JudgeNodes(const Job& job);
  void ClearRecord(const std::string& name);
  bool IsAway(const Task& task) const;
  // Gives up the tasks of a silent node, but for those that are worth waiting
  // for.
  void GiveUpNode(Node& node, absl::Duration silence);
  void GiveUpSilentTasks(JobId id);
  void ExpireNodeTimers();
  // For one that is offline. `cause` is why its tasks are lost.
  void Forget(Node& node, const std::string& cause);

  // cluster_pools.cc
  void AdoptPools(const std::vector<PoolRecord>& pools,
                  const std::vector<Rental>& rentals);
  // The pool that such a name would be of, and the rental. Either may be null.
  std::pair<Pool*, Rental*> RentalOf(std::string_view node);
  // The same, but only if it is that very rental.
  std::pair<Pool*, Rental*> FindRental(const Rental& asked);
  // RebuildGroups must follow.
  void MakeSlots(Pool& pool);
  void MarkSlot(std::string_view node, bool has_node);
  void Pause(Pool& pool, absl::Duration pause);
  Rental& Rent(Pool& pool, const std::string& node);
  void SetPhase(Rental& rental, Rental::Phase phase);
  // A pool's names are for the machines that it has asked for.
  absl::Status CheckIsExpected(const std::string& node);
  void Welcome(Node& node);
  void FailToStart(Pool& pool, Rental& rental, std::string words);
  // Drains the node, and has its machine deleted if it is empty.
  void Retire(Pool& pool, Rental& rental);
  void EndRental(Pool& pool, Rental& rental, const std::string& cause);
  void SetPrice(Task& task, const Demand& demand);
  void ExpirePoolTimers();
  void Rescale();

  ClusterState state_;
  std::unique_ptr<Policy> policy_;
  Timeouts timeouts_;

  JobId last_job_id_;
  std::map<SessionId, std::string> node_of_session_;
  FailureStreaks streaks_;

  Timers<JobId> pauses_;
  Timers<JobId> sweep_deadlines_;
  Timers<std::string> silences_;  // Of every node that is offline and not lost.
  std::set<std::string>
      reprieved_;  // Those given more time for a mass silence.
  Timers<JobId> failed_gangs_;
  Timers<std::string> awaited_results_;  // By node, of those that are lost.
  Timers<std::string> probations_;       // Of suspects too.

  Timers<std::string> boots_;
  Timers<std::string> pool_pauses_;
  absl::Duration next_scaling_ = absl::InfiniteDuration();
  absl::Duration scaling_rests_until_ = -absl::InfiniteDuration();

  std::map<JobId, std::set<JobId>> dependents_;
  std::deque<JobId>
      endings_;  // Of which arrays and dependents are yet to hear.
  absl::Duration next_pass_ = -absl::InfiniteDuration();

  // Since the last Settle.
  std::set<std::string> changed_queues_;
  std::set<std::string> changed_users_;
  std::set<std::string> changed_pools_;
  std::vector<Rental> changed_rentals_;
  std::set<JobId> changed_jobs_;
  std::set<std::string> changed_nodes_;
  std::map<std::string, std::set<TaskId>> changed_tasks_;  // By node.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_CORE_CLUSTER_H_
