#ifndef MUSTER_AGENT_TASKS_TASK_RUNNER_H_
#define MUSTER_AGENT_TASKS_TASK_RUNNER_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agent/curves/curve_importer.h"
#include "agent/curves/wandb_link.h"
#include "agent/saves/saver.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/job_environment.h"
#include "agent/tasks/log_shipper.h"
#include "agent/tasks/node_context.h"
#include "agent/tasks/port_claim.h"
#include "agent/tasks/workspace.h"

namespace muster::agent {

TaskDirectory DirectoryOf(const NodeContext& node, const wire::TaskId& id);

// Takes one task through its phases: stage, wait for the gang, start the
// supervisor, follow it, store what the task left, and clear it away.
//
// Run does all of that on a thread of its own. Update and Release come from the
// control stream's thread, and never block.
class TaskRunner {
 public:
  using Reporter = std::function<void(const wire::TaskReport&)>;

  TaskRunner(const NodeContext& node, const wire::Assignment& assignment,
             Reporter reporter);

  // The assignment of a task that an earlier agent started in this directory.
  // NOT_FOUND if it never started, so that it is safe to start again.
  static absl::StatusOr<wire::Assignment> FindStarted(
      const TaskDirectory& directory);

  void Run(bool adopted);

  // Takes a higher goal with its rendezvous, a round of saving or of stacks,
  // or a time limit.
  void Update(const wire::Assignment& assignment);
  void AskForStacks(const wire::StacksOrder& order);
  // The scheduler wants no more of the task: stop it, and hand in its files.
  void Release();
  // Whether it may leave anything to store.
  bool HasStarted() const { return has_started_; }

 private:
  // Returns whether the supervisor was started.
  bool Start();
  // Fails if the job cannot run here, whatever is staged.
  absl::Status Admit() const;
  // Returns CANCELLED if the task was stopped first.
  absl::Status StageAndSpawn();
  absl::Status StageEnvironment();
  absl::Status AwaitGang();
  absl::Status AgreeOnPorts(PortClaim& claim);
  absl::Status SpawnSupervisor(const PortClaim& claim);
  void SetSupervisor(UniqueFd socket);
  void Follow(Launch launch);
  void ReadEnding(const Launch& launch);
  void PassOnTimeLimit(Launch& launch);
  void NoteWandbLink();
  void StoreResults();
  void StoreOutputs();
  // Persists until the task is released, or if `also_late` for a while after.
  absl::Status Deliver(absl::FunctionRef<absl::Status()> call,
                       bool also_late = false);

  void Enter(wire::Phase phase);
  // Tells it at once, unless it is empty or has been told.
  void AddNote(std::string_view words);
  // Returns whether it is news.
  bool SetSilence(const Silence& silence);
  void SetFailure(const TaskFailure& failure);
  // Tries again while the scheduler is out of reach, unless `give_up`.
  static absl::Status RetryWhileUnavailable(
      absl::FunctionRef<absl::Status()> call, const Interrupted& give_up);
  bool IsStopped() const;
  bool IsReleased() const;

  const NodeContext& node_;
  TaskDirectory directory_;  // Its owner is set before anything else.
  const Reporter reporter_;
  // The running thread's own.
  wire::Assignment assignment_;
  wire::TaskReport report_;
  Workspace workspace_;
  JobEnvironment environment_;
  const std::shared_ptr<LogShipper> shipper_;
  Saver saver_;
  // These three are set once the task has started.
  SecretFinder secrets_;
  std::optional<CurveImporter> curves_;
  std::optional<WandbLinkFinder> wandb_link_;
  bool has_unsaved_files_ = false;
  std::atomic<bool> has_started_ = false;

  mutable absl::Mutex mutex_;
  wire::Goal goal_ ABSL_GUARDED_BY(mutex_);
  int master_port_ ABSL_GUARDED_BY(mutex_);
  google::protobuf::RepeatedPtrField<wire::Peer> peers_ ABSL_GUARDED_BY(mutex_);
  absl::Duration time_limit_ ABSL_GUARDED_BY(mutex_);
  int64_t stacks_round_ ABSL_GUARDED_BY(mutex_) = 0;
  bool released_ ABSL_GUARDED_BY(mutex_) = false;
  // Set once, under the mutex, by the running thread, which may read it freely.
  UniqueFd supervisor_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_TASK_RUNNER_H_
