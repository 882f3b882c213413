#include "agent/tasks/port_claim.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <random>

#include "absl/strings/str_cat.h"
#include "common/base/address.h"

namespace muster::agent {
namespace {

// An abstract socket's name is unique in a network namespace, just as a port
// is, and is given up when its last holder dies.
UniqueFd HoldPort(int port) {
  UniqueFd holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  const size_t length =
      absl::StrCat("muster-port-", port)
          .copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  const bool held = bind(holder.get(), reinterpret_cast<sockaddr*>(&address),
                         offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
  return held && IsPortFree(port) ? std::move(holder) : UniqueFd();
}

}  // namespace

int PortsToClaim(const v1::Assignment& assignment) {
  const int wanted =
      assignment.spec().ports() + (assignment.spec().mpi() ? 1 : 0) +
      (assignment.spec().tensorflow() ? assignment.processes() : 0);
  return wanted > 0 || assignment.id().node_rank() == 0 ? 1 + wanted : 0;
}

absl::StatusOr<PortClaim> ClaimPorts(int first, int count) {
  PortClaim claim = {first};
  for (int port = first; port < first + count; ++port) {
    if (!claim.holders.emplace_back(HoldPort(port)).valid())
      return absl::AlreadyExistsError(
          absl::StrCat("the rendezvous port ", port, " is in use"));
  }
  return claim;
}

absl::StatusOr<PortClaim> ClaimFreePorts(int count) {
  const int choices = kLastRendezvousPort - kFirstRendezvousPort + 2 - count;
  // From a random one, so that a port is seldom used again at once.
  const int start = static_cast<int>(std::random_device()() % choices);
  for (int tried = 0; tried < choices; ++tried) {
    if (absl::StatusOr<PortClaim> claim = ClaimPorts(
            kFirstRendezvousPort + ((start + tried) % choices), count);
        claim.ok())
      return claim;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("no port from ", kFirstRendezvousPort, " to ",
                   kLastRendezvousPort, " is free for the rendezvous"));
}

}  // namespace muster::agent
