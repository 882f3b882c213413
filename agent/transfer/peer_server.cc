#include "agent/transfer/peer_server.h"

#include <openssl/obj_mac.h>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "agent/transfer/offers.h"
#include "common/base/address.h"
#include "common/base/parallel.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/chunks.h"
#include "common/files/digest.h"
#include "common/rpc/connection.h"
#include "common/tls/signing.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

// Further askers are turned away, to another node or the scheduler.
constexpr int kMostPeerThreads = 24;
constexpr int kLargestPeerRequestBytes = kMostBlobsInPack * 128;
constexpr size_t kPeerMemoryBytes = 256 * kMiB;
constexpr int kIdlePeerMs = 60'000;
constexpr int kPeerHandshakeMs = 10'000;
// It lasts only as long as the process that holds its key.
constexpr absl::Duration kPeerCertificateLife = absl::Hours(24 * 3650);

class PeerService final : public v1::PeerService::Service {
 public:
  PeerService(Offers& offers, std::string ticket_key)
      : offers_(offers), ticket_key_(std::move(ticket_key)) {}

  grpc::Status FetchRanges(grpc::ServerContext* /*context*/,
                           const v1::FetchRangesRequest* request,
                           v1::FetchRangesResponse* response) override {
    YieldToOtherWork();
    return ToGrpc(Answer(*request, *response));
  }

 private:
  absl::Status Answer(const v1::FetchRangesRequest& request,
                      v1::FetchRangesResponse& response) {
    // By their digests, so that the time taken tells nothing of the right one.
    if (DigestOf(request.ticket()) !=
        DigestOf(Hmac(ticket_key_, request.folder())))
      return absl::PermissionDeniedError("the ticket is not for that folder");
    ASSIGN_OR_RETURN(const std::shared_ptr<Offer> offer,
                     offers_.Find(request.folder()));
    return offer->Read(request, response);
  }

  Offers& offers_;
  const std::string ticket_key_;
};

}  // namespace

absl::StatusOr<v1::PeerEndpoint> ServePeers(const Address& address,
                                            Offers& offers) {
  const PrivateKey key = NewPrivateKey();
  ASSIGN_OR_RETURN(
      const Certificate certificate,
      SignCertificate(kPeerName, key, absl::Now(), kPeerCertificateLife,
                      {{NID_subject_alt_name, absl::StrCat("DNS:", kPeerName)}},
                      nullptr, key));
  v1::PeerEndpoint endpoint;
  endpoint.set_certificate(ToPem(certificate));
  endpoint.set_ticket_key(RandomHex(32));
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({ToPem(key), endpoint.certificate()});

  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address.ToString(), grpc::SslServerCredentials(tls),
                           &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdlePeerMs);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             kPeerHandshakeMs);
  builder.SetMaxReceiveMessageSize(kLargestPeerRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .SetMaxThreads(kMostPeerThreads)
                               .Resize(kPeerMemoryBytes));
  static auto* const kService = new PeerService(offers, endpoint.ticket_key());
  builder.RegisterService(kService);
  static const grpc::Server* const kServer = builder.BuildAndStart().release();
  if (kServer == nullptr)
    return absl::UnavailableError("cannot listen on " + address.ToString());
  endpoint.set_port(port);
  return endpoint;
}

}  // namespace muster::agent
