#include "common/rpc/connection.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace muster {
namespace {

// A literal address skips the start of gRPC's name resolver.
std::string Target(const Address& address) {
  in_addr ignored = {};
  return absl::StrCat(inet_pton(AF_INET, address.host.c_str(), &ignored) == 1
                          ? "ipv4:"
                          : "dns:///",
                      address.ToString());
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const Endpoint& endpoint) {
  if (endpoint.ca_file.empty() && endpoint.address.IsLoopback())
    return grpc::InsecureChannelCredentials();
  grpc::SslCredentialsOptions tls;
  if (!endpoint.ca_file.empty()) {
    ASSIGN_OR_RETURN(tls.pem_root_certs, ReadFile(endpoint.ca_file, 4 * kMiB));
    if (!absl::StrContains(tls.pem_root_certs, "-----BEGIN CERTIFICATE-----")) {
      return absl::InvalidArgumentError(
          absl::StrCat(endpoint.ca_file.native(),
                       " holds no certificate; give the authority's "
                       "certificate in PEM form"));
    }
  }
  return grpc::SslCredentials(tls);
}

}  // namespace

absl::StatusOr<Connection> Connection::Create(const Endpoint& endpoint) {
  std::string token(absl::StripAsciiWhitespace(endpoint.token));
  if (!std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token holds spaces or characters that no token has; copy it "
        "again");
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<grpc::ChannelCredentials> credentials,
                   Credentials(endpoint));
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Otherwise channels to one address would share a TCP connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  // An agent's first orders, or a job of many nodes, can pass the usual 4 MiB.
  arguments.SetMaxReceiveMessageSize(256 * kMiB);
  return Connection(grpc::CreateCustomChannel(Target(endpoint.address),
                                              credentials, arguments))
      .With("authorization", "Bearer " + token);
}

Connection Connection::With(std::string key, std::string value) const {
  Connection extended = *this;
  extended.metadata_[std::move(key)] = std::move(value);
  return extended;
}

std::unique_ptr<grpc::ClientContext> Connection::NewCall(
    absl::Duration timeout) const {
  auto context = std::make_unique<grpc::ClientContext>();
  for (const auto& [key, value] : metadata_) context->AddMetadata(key, value);
  if (timeout != absl::InfiniteDuration())
    context->set_deadline(DeadlineIn(timeout));
  return context;
}

gpr_timespec DeadlineIn(absl::Duration timeout) {
  return gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_micros(absl::ToInt64Microseconds(timeout), GPR_TIMESPAN));
}

absl::Status FromGrpc(const grpc::Status& status) {
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()),
                      status.error_message());
}

grpc::Status ToGrpc(const absl::Status& status) {
  // It travels in a header, and clients drop those above 8 KiB.
  constexpr size_t kMaxMessageBytes = 2048;
  return grpc::Status(
      static_cast<grpc::StatusCode>(status.code()),
      std::string(status.message().substr(0, kMaxMessageBytes)));
}

}  // namespace muster
