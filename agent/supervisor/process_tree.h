// Finds and signals whole trees of processes, through /proc.

#ifndef MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_
#define MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_

#include <string_view>

namespace muster::agent {

// In the environment of every process of a task, with the task's directory as
// its value. It finds them when their supervisor has been killed.
inline constexpr std::string_view kTaskMarkerVariable = "MUSTER_TASK_DIR";

// Signals all that descend from this process. As a subreaper it thereby reaches
// those that left their session or lost their parent.
void SignalDescendants(int signal_number);

// Kills the processes with this NAME=value in their environment, and all that
// descend from them. Returns once none is left.
void KillMarkedProcesses(std::string_view marker);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_PROCESS_TREE_H_
