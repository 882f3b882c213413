#ifndef MUSTER_CLI_INTERACTIVE_FORWARDER_H_
#define MUSTER_CLI_INTERACTIVE_FORWARDER_H_

#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/base/unique_fd.h"

namespace muster::cli {

// Carries each connection to a port of loopback through a tunnel of its own.
class Forwarder {
 public:
  // For a port of a job that runs. Without a `local_port` it takes the same
  // number if that is safe, and for 0 any that is free.
  static absl::StatusOr<Forwarder> Listen(const Client& client,
                                          const v1::Job& job,
                                          const v1::TunnelTarget& target,
                                          std::optional<int> local_port);

  int port() const { return port_; }

  // Returns the job once it has ended.
  absl::StatusOr<v1::Job> ServeUntilEnd(const Client& client,
                                        const v1::TunnelTarget& target) &&;

 private:
  static absl::StatusOr<Forwarder> ListenOn(int port);
  [[noreturn]] void Serve(const Client& client,
                          const v1::TunnelTarget& target) const;

  Forwarder(UniqueFd listener, int port)
      : listener_(std::move(listener)), port_(port) {}

  UniqueFd listener_;
  int port_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_INTERACTIVE_FORWARDER_H_
