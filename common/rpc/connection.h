// A client's connection to the scheduler.

#ifndef MUSTER_COMMON_RPC_CONNECTION_H_
#define MUSTER_COMMON_RPC_CONNECTION_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "grpc/support/time.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"

namespace muster {

// A client pings a silent connection this often, and gives it up when a ping
// stays unanswered for the timeout.
inline constexpr int kKeepaliveIntervalMs = 10'000;
inline constexpr int kKeepaliveTimeoutMs = 20'000;
// The same where there is a standby to turn to.
inline constexpr int kHastyKeepaliveIntervalMs = 2000;
inline constexpr int kHastyKeepaliveTimeoutMs = 3000;

// How far a stream's sender may run ahead of its reader. Left to itself, gRPC
// widens that to hundreds of megabytes when the network outruns the disk.
inline constexpr int kStreamWindowBytes = 4 << 20;

// The metadata that turns a call of BlobService to the saves of a job.
inline constexpr char kSavesOfHeader[] = "muster-saves-of";

struct Endpoint {
  // Only the leader listens. Each has a certificate that names the first.
  std::vector<Address> addresses;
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

  // Whoever lives long asks anew for each call, since the names of several
  // schedulers are looked up again only here.
  std::shared_ptr<grpc::Channel> channel() const;

  // The same connection, whose calls carry this metadata too.
  Connection With(std::string key, std::string value) const;

  // The context for one call, with the token.
  std::unique_ptr<grpc::ClientContext> NewCall(absl::Duration timeout) const;

 private:
  struct Route;

  explicit Connection(std::shared_ptr<Route> route)
      : route_(std::move(route)) {}

  std::shared_ptr<Route> route_;
  std::map<std::string, std::string> metadata_;
};

// By the steady clock.
gpr_timespec DeadlineIn(absl::Duration timeout);

// The two kinds of status have the same codes.
absl::Status FromGrpc(const grpc::Status& status);
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace muster

#endif  // MUSTER_COMMON_RPC_CONNECTION_H_
