#include "agent/supervisor/guests.h"

#include <sys/wait.h>

#include <csignal>

#include "agent/supervisor/control_socket.h"
#include "common/base/exit_codes.h"

namespace muster::agent {
namespace {

// A guest leads its process group, whose id is safe until it is reaped.
void HangUp(pid_t guest) {
  kill(-guest, SIGHUP);
  kill(-guest, SIGCONT);
}

}  // namespace

void Guests::Watch(std::vector<pollfd>& watched) const {
  for (const auto& [pid, connection] : connections_)
    watched.push_back({connection.get(), POLLIN, 0});
}

std::vector<pid_t> Guests::HangUpOnDeserted() {
  std::vector<pid_t> deserted;
  for (auto& [pid, connection] : connections_) {
    if (!connection.valid() || !ReceiveMessages(connection).closed) continue;
    connection.Close();
    HangUp(deserted.emplace_back(pid));
  }
  return deserted;
}

void Guests::HangUpOnAll() const {
  for (const auto& [pid, connection] : connections_) HangUp(pid);
}

void Guests::Reaped(pid_t pid, int wait_status) {
  const auto guest = connections_.extract(pid);
  if (guest.empty()) return;
  SendGuestEnding(guest.mapped(), {WIFSIGNALED(wait_status)
                                       ? kExitBySignal + WTERMSIG(wait_status)
                                       : WEXITSTATUS(wait_status)});
}

}  // namespace muster::agent
