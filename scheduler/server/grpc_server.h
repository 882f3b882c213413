#ifndef MUSTER_SCHEDULER_SERVER_GRPC_SERVER_H_
#define MUSTER_SCHEDULER_SERVER_GRPC_SERVER_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "grpcpp/server.h"
#include "scheduler/auth/tokens.h"
#include "scheduler/server/call_recorder.h"

namespace muster::scheduler {

struct ListenOptions {
  Address address = {.host = "127.0.0.1"};
  Path tls_certificate;
  Path tls_key;
  // A small part of it goes to noticing that a connection is dead.
  absl::Duration node_timeout;
};

// Says what is wrong with them, short of listening.
absl::Status CheckListenOptions(const ListenOptions& options);

// Serves `services`, health and reflection behind one gate, which no call
// passes without a token. Without TLS it listens on loopback alone.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpcServer(
    const ListenOptions& options, const Tokens& tokens, CallSinks sinks,
    const std::vector<std::unique_ptr<grpc::Service>>& services);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_GRPC_SERVER_H_
