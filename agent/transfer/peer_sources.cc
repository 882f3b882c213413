#include "agent/transfer/peer_sources.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/transfer/calls.h"
#include "agent/transfer/peer_server.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/chunks.h"
#include "common/rpc/connection.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kPeerConnectTimeout = absl::Seconds(3);
constexpr absl::Duration kPeerCallTimeout = absl::Seconds(10);
// For a peer that answers, but whose own source is slow.
constexpr absl::Duration kLongestPending = absl::Seconds(30);

std::shared_ptr<grpc::Channel> ChannelTo(
    const v1::FindPeersResponse::Source& source) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kPeerName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  arguments.SetMaxReceiveMessageSize(2 * kChunkBytes);
  return grpc::CreateCustomChannel(
      "dns:///" + source.address(),
      grpc::SslCredentials({.pem_root_certs = source.certificate()}),
      arguments);
}

absl::Status Ask(const std::shared_ptr<grpc::Channel>& channel,
                 const v1::FetchRangesRequest& request, std::string& bytes,
                 const Interrupted& interrupted) {
  const absl::Time start = SteadyNow();
  // A firewall may drop the packets, and say nothing.
  const auto is_unreachable = [&] {
    return SteadyNow() - start > kPeerConnectTimeout &&
           channel->GetState(false) != GRPC_CHANNEL_READY;
  };
  v1::PeerService::Stub stub(channel);
  while (SteadyNow() - start < kLongestPending) {
    grpc::ClientContext call;
    call.set_deadline(DeadlineIn(kPeerCallTimeout));
    v1::FetchRangesResponse response;
    const absl::Status status = AwaitCall(
        call, [&] { return interrupted() || is_unreachable(); },
        [&](CallDone done) {
          stub.async()->FetchRanges(&call, &request, &response,
                                    std::move(done));
        });
    if (absl::IsCancelled(status))
      return absl::UnavailableError("it cannot be reached");
    RETURN_IF_ERROR(status);
    if (response.is_pending()) continue;
    absl::CopyCordToString(response.data(), &bytes);
    return absl::OkStatus();
  }
  return absl::UnavailableError("it is still waiting for them itself");
}

}  // namespace

bool PeerSources::Fetch(v1::FetchRangesRequest request, std::string& bytes,
                        absl::FunctionRef<bool()> is_right,
                        const Interrupted& interrupted) {
  for (Link link = Current(); link.source != nullptr; link = Current()) {
    request.set_ticket(link.source->ticket());
    const absl::Status asked = Ask(link.channel, request, bytes, interrupted);
    if (interrupted()) return false;
    if (asked.ok() && is_right()) return true;
    Drop(link, asked.ok() ? "it sent wrong bytes" : asked.message());
  }
  return false;
}

PeerSources::Link PeerSources::Current() {
  const absl::MutexLock lock(mutex_);
  if (current_.source == nullptr && next_ < found_.sources_size()) {
    const Source& source = found_.sources(next_++);
    current_ = {&source, ChannelTo(source)};
  }
  return current_;
}

void PeerSources::Drop(const Link& link, std::string_view reason) {
  const absl::MutexLock lock(mutex_);
  if (current_.source != link.source) return;
  LOG(WARNING) << "Fetching files from elsewhere than " << link.source->node()
               << " at " << link.source->address() << ": " << Printable(reason);
  current_ = {};
}

}  // namespace muster::agent
