// Finds and signals whole trees of processes, through /proc.

#ifndef MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_
#define MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::agent {

// In the environment of every process of a task, with the task's directory as
// its value. It finds them when their supervisor has been killed.
inline constexpr std::string_view kTaskMarkerVariable = "MUSTER_TASK_DIR";

// A process that outlasts SIGKILL by this long is stuck in the kernel.
inline constexpr std::chrono::minutes kKillTimeout(1);

// Signals all that descend from this process. As a subreaper it thereby reaches
// those that left their session or lost their parent.
// `except` is as below.
void SignalDescendants(int signal_number, pid_t except = 0);

// Without the child `except`, and what is below that.
std::vector<pid_t> ListDescendants(pid_t except = 0);

struct RankedProcess {
  pid_t pid = 0;
  int rank = 0;
  // Its own environment says so, as that of torchrun's workers does.
  bool is_named = false;
};

class RankFinder {
 public:
  // Those that descend from this process, parents first. `ranks` has the rank
  // of each child and of all below it, and is negative to leave them out. A
  // child that it lacks has `first_rank`.
  std::vector<RankedProcess> List(std::map<pid_t, int> ranks, int first_rank);

 private:
  // By pid and start time. Each environment is read once, while its process is
  // young, since the read waits for one that is stuck with its memory locked.
  std::map<std::pair<pid_t, std::string>, std::optional<int>> named_;
};

// The process's parent, or 0 if it has none or is gone.
pid_t ParentOf(pid_t pid);
bool Catches(pid_t pid, int signal_number);
// With that of the children that it has reaped.
double CpuSecondsOf(pid_t pid);

// A second marker, for processes that clear their environment: their limit of
// file locks, which children inherit and Linux does not enforce.
uint64_t NewMark();
void MarkDescendants(uint64_t mark);

// Kills the processes with this NAME=value in their environment or with this
// mark, and all that descend from them. Returns once none is left, or after
// kKillTimeout.
void KillMarkedProcesses(std::string_view marker, uint64_t mark);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_
