#ifndef MUSTER_AGENT_SUPERVISOR_EXEC_PROCESSES_H_
#define MUSTER_AGENT_SUPERVISOR_EXEC_PROCESSES_H_

#include <poll.h>
#include <sys/types.h>

#include <map>
#include <utility>
#include <vector>

#include "agent/supervisor/exec_protocol.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// A supervisor's exec processes that have not been reaped, with the connection
// of each.
class ExecProcesses {
 public:
  void Add(pid_t pid, UniqueFd connection, bool is_step,
           bool may_leave_processes = false) {
    processes_[pid] = {std::move(connection), is_step, may_leave_processes};
  }

  int64_t size() const { return std::ssize(processes_); }

  // Those that `muster exec` has started.
  std::vector<pid_t> Visitors() const;
  // Adds their connections.
  void Watch(std::vector<pollfd>& watched) const;
  // Passes signals on to steps. Ends the processes whose connections are
  // closed, and returns them.
  std::vector<pid_t> HangUpOnDisconnected();
  // Shells take no notice of SIGTERM. Steps are left their grace.
  void HangUpOnAll() const;

  // Tells its agent, if it was an exec process.
  void Reaped(pid_t pid, int wait_status);

 private:
  struct Process {
    UniqueFd connection;
    bool is_step = false;
    bool may_leave_processes = false;
  };

  std::map<pid_t, Process> processes_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_EXEC_PROCESSES_H_
