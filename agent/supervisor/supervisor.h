#ifndef MUSTER_AGENT_SUPERVISOR_SUPERVISOR_H_
#define MUSTER_AGENT_SUPERVISOR_SUPERVISOR_H_

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "agent/supervisor/checkpoint_freezer.h"
#include "agent/supervisor/event_watcher.h"
#include "agent/supervisor/exec_processes.h"
#include "agent/supervisor/image_holder.h"
#include "agent/supervisor/memory_guard.h"
#include "agent/supervisor/scratch.h"
#include "agent/supervisor/shell_terminal.h"
#include "agent/supervisor/silence_watch.h"
#include "agent/supervisor/stack_taker.h"
#include "agent/supervisor/task_cgroups.h"
#include "agent/supervisor/task_directory.h"
#include "agent/supervisor/usage_meter.h"
#include "common/base/capped_log.h"
#include "common/base/log_times.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// Runs one task: starts its processes, copies their output to the logs, and
// stays until the last of their descendants is dead. It needs no agent, and has
// the process to itself.
class Supervisor {
 public:
  Supervisor(TaskDirectory directory, Launch launch, UniqueFd listener);

  absl::Status Run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Rank {
    int number = 0;
    pid_t pid = 0;  // 0 once it has been reaped.
    UniqueFd output;
    CappedLogWriter log;
    LogTimesWriter times;
  };

  absl::Status StartRanks();
  void AddRank(int number, pid_t pid, UniqueFd output);
  std::vector<RankedProcess> RankedProcesses();
  // Has the task's limits hold for the processes that `start` starts, and makes
  // them the owner's.
  absl::Status Confine(absl::FunctionRef<absl::Status()> start);
  void HearFrom(UniqueFd& agent);
  absl::Status ListenForSteps();
  // Returns whether it has asked.
  bool HearFromTask(UniqueFd& connection);
  void Admit(UniqueFd connection, std::vector<UniqueFd> descriptors,
             bool is_step);
  absl::Status CheckAdmissible(const ExecRequest& request, bool is_step) const;
  // Starts the task's own command, or lets a viewer return to it.
  absl::Status OpenShell(UniqueFd& connection, ExecRequest& request);
  void ServeExecRequests();
  // An interactive task has no process until an exec request asks for its
  // shell.
  bool AwaitsShell() const;
  void WaitForEvents();
  // How long that may take if nothing happens.
  int TimeoutMs() const;
  void HandleSignals();
  // Returns whether any descendant is left.
  bool Reap();
  // Returns whether there may be more to read at once.
  bool CopyOutput(Rank& rank);
  // Returns whether the job has appended any.
  bool ReadEvents(bool exited);
  void EnforceLimits();
  // Reports stalls, and takes the stacks at those and ahead of a limit.
  void WatchForTrouble();
  void NoteLackOfStacks(std::string_view cause);
  // When they are due ahead of the time limit.
  Clock::time_point StacksDue() const;
  void PublishNotes();
  // Returns whether SIGKILL has been in vain for long enough.
  bool GiveUpOnSurvivors();
  // Fails the task if it has run out of memory.
  void CheckMemory();
  absl::Status RecordEnding();
  bool HasAgent();
  bool RanksAreGone() const;
  // Takes the next step from asking to killing, if it is due.
  void Escalate();
  void BeginStop(std::chrono::milliseconds grace);
  void Fail(TaskFailure failure);
  void TellAgents() const;

  const TaskDirectory directory_;
  Launch launch_;
  int64_t time_limit_ms_ = launch_.time_limit_ms;
  UniqueFd listener_;
  UniqueFd signals_;
  std::vector<UniqueFd> agents_;
  UniqueFd step_listener_;
  std::vector<UniqueFd> step_requests_;  // Connections that are yet to ask.
  std::vector<Rank> ranks_;
  ExecProcesses exec_processes_;
  ImageHolder image_;
  std::optional<ShellTerminal> terminal_;
  UsageMeter usage_;
  Progress progress_;
  bool dropped_output_ = false;
  bool lacks_stacks_ = false;
  std::vector<int> ranks_completed_;
  size_t notes_published_ = 0;
  bool events_pending_ = false;
  int events_in_a_row_ = 0;
  EventWatcher events_;
  CheckpointFreezer freezer_;
  std::optional<TaskCgroups> cgroups_;
  MemoryGuard memory_;
  Scratch scratch_;
  Clock::time_point start_ = Clock::now();
  SilenceWatch silence_{launch_, start_};
  RankFinder rank_finder_;
  StackTaker stacks_;
  int64_t time_limit_with_stacks_ms_ = 0;
  Clock::time_point last_memory_check_ = start_;
  std::optional<Clock::time_point> stop_leftovers_at_;
  // Set once SIGTERM has been sent.
  std::optional<Clock::time_point> kill_at_;
  std::optional<Clock::time_point> first_kill_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_SUPERVISOR_H_
