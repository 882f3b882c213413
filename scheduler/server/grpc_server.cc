#include "scheduler/server/grpc_server.h"

#include <openssl/pem.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/connection.h"
#include "grpc/health/v1/health.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/security/tls_certificate_provider.h"
#include "grpcpp/security/tls_credentials_options.h"
#include "grpcpp/server_builder.h"

namespace muster::scheduler {
namespace {

// Each call in progress holds a thread, but for streams that may last: those of
// agents, followers and tunnels.
constexpr int kMaxThreads = 4096;
// Left to itself gRPC keeps two, and makes a thread for nearly every call of a
// burst.
constexpr int kMaxIdleThreads = 64;
// How soon a renewed certificate is in use.
constexpr unsigned kCertificateLookSeconds = 5;

class TokenGate final : public grpc::AuthMetadataProcessor {
 public:
  TokenGate(const Tokens& tokens, CallSinks sinks)
      : tokens_(tokens), sinks_(sinks) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata,
                       grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/,
                       OutputMetadata* /*response*/) override {
    const auto header = [&](const char* name) {
      const auto found = metadata.find(name);
      return found == metadata.end()
                 ? std::string_view()
                 : std::string_view(found->second.data(), found->second.size());
    };
    const absl::Status status =
        tokens_.Authorize(header("authorization"), header(":path"));
    if (!status.ok())
      RecordRefusal(tokens_, sinks_, header("authorization"), header(":path"),
                    status);
    return ToGrpc(status);
  }

 private:
  const Tokens& tokens_;
  const CallSinks sinks_;
};

// gRPC would only say that it cannot listen.
absl::Status CheckKeyPair(const ListenOptions& options,
                          const std::string& chain, const std::string& key) {
  const auto open = [](const std::string& pem) {
    return std::unique_ptr<BIO, int (*)(BIO*)>(
        BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  };
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      PEM_read_bio_X509(open(chain).get(), nullptr, nullptr, nullptr),
      X509_free);
  // An empty passphrase, so that OpenSSL does not ask for one.
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> private_key(
      PEM_read_bio_PrivateKey(open(key).get(), nullptr, nullptr,
                              const_cast<char*>("")),
      EVP_PKEY_free);
  if (certificate == nullptr)
    return absl::InvalidArgumentError(
        absl::StrCat(options.tls_certificate.native(),
                     " holds no certificate; give one in PEM form"));
  if (private_key == nullptr)
    return absl::InvalidArgumentError(absl::StrCat(
        options.tls_key.native(),
        " holds no private key; give one in PEM form, without a passphrase"));
  if (X509_check_private_key(certificate.get(), private_key.get()) == 1)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the key ", options.tls_key.native(),
      " does not belong to the certificate ", options.tls_certificate.native(),
      "; give the one that it was made with"));
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(
    const ListenOptions& options) {
  if (options.tls_certificate.empty() != options.tls_key.empty())
    return absl::InvalidArgumentError(
        "--tls-cert and --tls-key go together; give both");
  if (options.tls_key.empty()) {
    if (!options.address.IsLoopback()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "listening on ", options.address.ToString(),
          " needs TLS, or tokens would cross the network in plain "
          "text; run `muster init`, or give --tls-cert and --tls-key"));
    }
    // Plain text on the wire, but unlike the insecure kind it takes a gate.
    return grpc::experimental::LocalServerCredentials(LOCAL_TCP);
  }
  ASSIGN_OR_RETURN(const std::string chain,
                   ReadFile(options.tls_certificate, kMiB));
  ASSIGN_OR_RETURN(const std::string key, ReadFile(options.tls_key, kMiB));
  RETURN_IF_ERROR(CheckKeyPair(options, chain, key));
  ASSIGN_OR_RETURN(
      const auto tls,
      grpc::experimental::TlsServerCredentialsOptions::Create(
          std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
              options.tls_key.native(), options.tls_certificate.native(),
              kCertificateLookSeconds)));
  return grpc::experimental::TlsServerCredentials(tls);
}

absl::Status ExplainFailedStart(const ListenOptions& options) {
  const std::string failure =
      absl::StrCat("cannot listen on ", options.address.ToString(), ": ");
  if (!IsPortFree(options.address.port)) {
    return absl::UnavailableError(absl::StrCat(
        failure, "port ", options.address.port,
        " is in use, perhaps by another scheduler; choose another"));
  }
  return absl::UnavailableError(
      absl::StrCat(failure, "check that the address is this machine's"));
}

}  // namespace

absl::Status CheckListenOptions(const ListenOptions& options) {
  return Credentials(options).status();
}

absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpcServer(
    const ListenOptions& options, const Tokens& tokens, CallSinks sinks,
    const std::vector<std::unique_ptr<grpc::Service>>& services) {
  ASSIGN_OR_RETURN(const std::shared_ptr<grpc::ServerCredentials> credentials,
                   Credentials(options));
  credentials->SetAuthMetadataProcessor(
      std::make_shared<TokenGate>(tokens, sinks));
  grpc::EnableDefaultHealthCheckService(true);
  grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for
                                                       // reflection.
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  builder.AddListeningPort(options.address.ToString(), credentials);
  // Otherwise a second scheduler would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  const auto ping_interval_ms = static_cast<int>(std::clamp<int64_t>(
      absl::ToInt64Milliseconds(options.node_timeout / 12), 500, 5000));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, ping_interval_ms);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                             2 * ping_interval_ms);
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms",
                             2 * ping_interval_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
      kHastyKeepaliveIntervalMs / 2);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             kStreamWindowBytes);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS,
                              kMaxIdleThreads);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  for (const std::unique_ptr<grpc::Service>& service : services)
    builder.RegisterService(service.get());
  std::vector<
      std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>>
      interceptors;
  interceptors.push_back(MakeCallRecorders(tokens, sinks));
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return ExplainFailedStart(options);
  return server;
}

}  // namespace muster::scheduler
