#ifndef MUSTER_AGENT_TASKS_PORT_CLAIM_H_
#define MUSTER_AGENT_TASKS_PORT_CLAIM_H_

#include <vector>

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Consecutive ports, from `port` on, that no other task on this machine gets
// while `holders` are open, whichever agent it belongs to. The ports themselves
// stay free for the job.
struct PortClaim {
  int port = 0;
  std::vector<UniqueFd> holders;
};

// Below the ports that Linux gives to outgoing connections.
inline constexpr int kFirstRendezvousPort = 20000;
inline constexpr int kLastRendezvousPort = 29399;

// See TaskReport.first_port.
int PortsToClaim(const v1::Assignment& assignment);

absl::StatusOr<PortClaim> ClaimFreePorts(int count);
absl::StatusOr<PortClaim> ClaimPorts(int first, int count);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_PORT_CLAIM_H_
