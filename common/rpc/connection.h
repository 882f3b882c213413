// A client's connection to the scheduler.

#ifndef MUSTER_COMMON_RPC_CONNECTION_H_
#define MUSTER_COMMON_RPC_CONNECTION_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"

namespace muster {

// Both ends ping a silent connection this often, and give it up when a ping
// stays unanswered for the timeout.
inline constexpr int kKeepaliveIntervalMs = 10'000;
inline constexpr int kKeepaliveTimeoutMs = 20'000;

struct Endpoint {
  Address address;
  std::string token;
  // The authority to trust. Without one, loopback is spoken to in plain text,
  // and any other host in TLS under the system's authorities.
  Path ca_file;
};

// One TCP connection, made on first use and made again when it breaks. Safe for
// any number of threads.
class Connection {
 public:
  static absl::StatusOr<Connection> Create(const Endpoint& endpoint);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // The context for one call, with the token.
  std::unique_ptr<grpc::ClientContext> NewCall(absl::Duration timeout) const;

 private:
  Connection(std::shared_ptr<grpc::Channel> channel, std::string token)
      : channel_(std::move(channel)), token_(std::move(token)) {}

  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

// The two kinds of status have the same codes.
absl::Status FromGrpc(const grpc::Status& status);
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_CONNECTION_H_
