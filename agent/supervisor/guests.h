#ifndef MUSTER_AGENT_SUPERVISOR_GUESTS_H_
#define MUSTER_AGENT_SUPERVISOR_GUESTS_H_

#include <poll.h>
#include <sys/types.h>

#include <map>
#include <utility>
#include <vector>

#include "agent/supervisor/guest_protocol.h"

namespace muster::agent {

// A supervisor's guests that have not been reaped, with the connection of each.
class Guests {
 public:
  void Add(pid_t pid, UniqueFd connection) {
    connections_[pid] = std::move(connection);
  }

  // Adds what tells that a guest's agent has left.
  void Watch(std::vector<pollfd>& watched) const;
  // Sends SIGHUP to those guests, and returns them.
  std::vector<pid_t> HangUpOnDeserted();
  // Shells take no notice of SIGTERM.
  void HangUpOnAll() const;

  // Tells its agent, if the process was a guest.
  void Reaped(pid_t pid, int wait_status);

 private:
  std::map<pid_t, UniqueFd> connections_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_GUESTS_H_
