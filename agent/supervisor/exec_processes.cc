#include "agent/supervisor/exec_processes.h"

#include <sys/wait.h>

#include <csignal>

#include "agent/supervisor/control_socket.h"
#include "common/base/exit_codes.h"

namespace muster::agent {
namespace {

// An exec process leads its process group, whose id is safe until it is reaped.
void HangUp(pid_t exec_process) {
  kill(-exec_process, SIGHUP);
  kill(-exec_process, SIGCONT);
}

}  // namespace

std::vector<pid_t> ExecProcesses::Visitors() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (!process.is_step) pids.push_back(pid);
  }
  return pids;
}

void ExecProcesses::Watch(std::vector<pollfd>& watched) const {
  for (const auto& [pid, process] : processes_)
    watched.push_back({process.connection.get(), POLLIN, 0});
}

std::vector<pid_t> ExecProcesses::HangUpOnDisconnected() {
  std::vector<pid_t> disconnected;
  for (auto& [pid, process] : processes_) {
    if (!process.connection.valid()) continue;
    const Received received = ReceiveMessages(process.connection);
    for (const char number : received.messages) kill(-pid, number);
    if (!received.closed) continue;
    process.connection.Close();
    disconnected.push_back(pid);
    if (process.is_step) {
      kill(-pid, SIGKILL);
    } else {
      HangUp(pid);
    }
  }
  return disconnected;
}

void ExecProcesses::HangUpOnAll() const {
  for (const auto& [pid, process] : processes_) {
    if (!process.is_step) HangUp(pid);
  }
}

void ExecProcesses::Reaped(pid_t pid, int wait_status) {
  const auto ended = processes_.extract(pid);
  if (ended.empty()) return;
  // What a step left behind ends with it.
  if (ended.mapped().is_step && !ended.mapped().may_leave_processes)
    kill(-pid, SIGKILL);
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  SendExecResult(ended.mapped().connection,
                 {.exit_code = signal != 0 ? kExitBySignal + signal
                                           : WEXITSTATUS(wait_status),
                  .signal = signal});
}

}  // namespace muster::agent
