#ifndef MUSTER_CLI_INTERACTIVE_FORWARDER_H_
#define MUSTER_CLI_INTERACTIVE_FORWARDER_H_

#include <utility>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/base/unique_fd.h"

namespace muster::cli {

// Carries each connection to a port of loopback through a tunnel of its own.
class Forwarder {
 public:
  // Port 0 is any that is free.
  static absl::StatusOr<Forwarder> Listen(int port);

  int port() const { return port_; }

  [[noreturn]] void Serve(const Client& client,
                          const v1::TunnelTarget& target) const;

 private:
  Forwarder(UniqueFd listener, int port)
      : listener_(std::move(listener)), port_(port) {}

  UniqueFd listener_;
  int port_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_INTERACTIVE_FORWARDER_H_
