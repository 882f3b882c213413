#include "common/rpc/connection.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "muster/v1/error.pb.h"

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

// gRPC tries each of a list of numbers, and takes no list of names. It reads an
// IPv4 address in the form of IPv6 as what it is.
std::string Target(const std::vector<Address>& addresses) {
  if (addresses.size() == 1) return Target(addresses.front());
  std::vector<std::string> numbers;
  for (const Address& address : addresses) {
    addrinfo hints = {};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (getaddrinfo(address.host.c_str(), nullptr, &hints, &found) != 0)
      continue;
    for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
      std::array<char, NI_MAXHOST> host = {};
      if (getnameinfo(one->ai_addr, one->ai_addrlen, host.data(), host.size(),
                      nullptr, 0, NI_NUMERICHOST) == 0)
        numbers.push_back(
            absl::StrCat(one->ai_family == AF_INET ? "[::ffff:" : "[",
                         host.data(), "]:", address.port));
    }
    freeaddrinfo(found);
  }
  return numbers.empty() ? Target(addresses.front())
                         : "ipv6:" + absl::StrJoin(numbers, ",");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const Endpoint& endpoint) {
  if (endpoint.ca_file.empty() &&
      std::ranges::all_of(endpoint.addresses, &Address::IsLoopback))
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

struct Connection::Route {
  std::vector<Address> addresses;
  std::shared_ptr<grpc::ChannelCredentials> credentials;
  grpc::ChannelArguments arguments;
  absl::Mutex mutex;
  absl::Time next_look_up ABSL_GUARDED_BY(mutex);
  std::string target ABSL_GUARDED_BY(mutex);
  std::shared_ptr<grpc::Channel> channel ABSL_GUARDED_BY(mutex);
};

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
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Otherwise channels to one address would share a TCP connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  const bool has_standby = endpoint.addresses.size() > 1;
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, has_standby ? 500 : 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, has_standby
                                                   ? kHastyKeepaliveIntervalMs
                                                   : kKeepaliveIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, has_standby
                                                      ? kHastyKeepaliveTimeoutMs
                                                      : kKeepaliveTimeoutMs);
  if (has_standby) {
    // It is also how long a try may take, and a frozen leader accepts it.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                     kHastyKeepaliveTimeoutMs);
    arguments.SetInt("grpc.http2.ping_timeout_ms", kHastyKeepaliveTimeoutMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY,
                        endpoint.addresses.front().ToString());
  }
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  // An agent's first orders, or a job of many nodes, can pass the usual 4 MiB.
  arguments.SetMaxReceiveMessageSize(256 * kMiB);
  auto route = std::make_shared<Route>();
  route->addresses = endpoint.addresses;
  route->credentials = credentials;
  route->arguments = arguments;
  return Connection(std::move(route)).With("authorization", "Bearer " + token);
}

std::shared_ptr<grpc::Channel> Connection::channel() const {
  Route& route = *route_;
  const absl::MutexLock lock(route.mutex);
  if (route.channel != nullptr &&
      (route.addresses.size() == 1 || SteadyNow() < route.next_look_up ||
       route.channel->GetState(false) != GRPC_CHANNEL_TRANSIENT_FAILURE))
    return route.channel;
  if (std::string target = Target(route.addresses); target != route.target) {
    route.channel =
        grpc::CreateCustomChannel(target, route.credentials, route.arguments);
    route.target = std::move(target);
  }
  route.next_look_up = SteadyNow() + absl::Seconds(10);
  return route.channel;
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
  // They travel in headers, and clients drop those above 8 KiB.
  constexpr size_t kMaxMessageBytes = 2048;
  constexpr size_t kMaxDetailedBytes = 1024;
  v1::ErrorStatus details;
  if (const std::optional<ErrorDetail> found = DetailOf(status);
      found && status.message().size() <= kMaxDetailedBytes &&
      IsUtf8(status.message())) {
    v1::ErrorDetail detail;
    detail.set_reason(found->reason);
    detail.set_field(found->field);
    detail.set_description(found->description);
    details.set_code(status.raw_code());
    details.set_message(status.message());
    details.add_details()->PackFrom(detail);
  }
  return grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                      std::string(status.message().substr(0, kMaxMessageBytes)),
                      details.SerializeAsString());
}

}  // namespace muster
