#include "agent/tasks/port_claim.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <random>

#include "absl/strings/str_cat.h"
#include "common/base/address.h"

namespace muster::agent {

absl::StatusOr<PortClaim> ClaimPort(int port) {
  // An abstract socket's name is unique in a network namespace, just as a port
  // is, and is given up when its last holder dies.
  PortClaim claim = {port,
                     UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))};
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  const size_t length =
      absl::StrCat("muster-port-", port)
          .copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  if (bind(claim.holder.get(), reinterpret_cast<sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + length) == 0 &&
      IsPortFree(port)) {
    return claim;
  }
  return absl::AlreadyExistsError(
      absl::StrCat("the rendezvous port ", port, " is in use"));
}

absl::StatusOr<PortClaim> ClaimFreePort() {
  constexpr int kPorts = kLastRendezvousPort - kFirstRendezvousPort + 1;
  // From a random one, so that a port is seldom used again at once.
  const int start = static_cast<int>(std::random_device()() % kPorts);
  for (int tried = 0; tried < kPorts; ++tried) {
    if (absl::StatusOr<PortClaim> claim =
            ClaimPort(kFirstRendezvousPort + ((start + tried) % kPorts));
        claim.ok())
      return claim;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("no port from ", kFirstRendezvousPort, " to ",
                   kLastRendezvousPort, " is free for the rendezvous"));
}

}  // namespace muster::agent
