#ifndef MUSTER_AGENT_TASKS_PORT_CLAIM_H_
#define MUSTER_AGENT_TASKS_PORT_CLAIM_H_

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// A rendezvous port that no other task on this machine gets while `holder` is
// open, whichever agent it belongs to. The port itself stays free for the job.
struct PortClaim {
  int port = 0;
  UniqueFd holder;
};

// Below the ports that Linux gives to outgoing connections.
inline constexpr int kFirstRendezvousPort = 20000;
inline constexpr int kLastRendezvousPort = 29399;

absl::StatusOr<PortClaim> ClaimFreePort();
absl::StatusOr<PortClaim> ClaimPort(int port);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_PORT_CLAIM_H_
