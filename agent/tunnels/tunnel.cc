#include "agent/tunnels/tunnel.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "agent/supervisor/control_socket.h"
#include "agent/supervisor/guest_protocol.h"
#include "agent/tunnels/outlet.h"
#include "common/base/exit_codes.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

using TunnelStream = grpc::ClientReaderWriter<wire::ServeTunnelRequest,
                                              wire::ServeTunnelResponse>;

constexpr int kProbeIntervalMs = 1000;
// What a guest left in its pipes is less. What its children go on writing is
// not waited for.
constexpr int kMostLastReads = 64;

// One thread passes the input, and another the output.
class Pump {
 public:
  Pump(TunnelStream& stream, Outlet outlet)
      : stream_(stream), outlet_(std::move(outlet)) {}

  void PassInput() {
    for (wire::ServeTunnelResponse message; stream_.Read(&message);) {
      const api::OpenTunnelRequest& request = message.request();
      if (request.has_resize()) outlet_.Resize(request.resize());
      WriteInput(request.input());
      if (request.input_closed()) outlet_.CloseInput();
    }
    Stop();
  }

  // Unset if the client left first.
  std::optional<GuestEnding> PassOutput() {
    for (std::string from_supervisor;;) {
      std::array<pollfd, 4> watched = {{{stop_.get(), POLLIN, 0},
                                        {outlet_.output.get(), POLLIN, 0},
                                        {outlet_.error.get(), POLLIN, 0},
                                        {outlet_.supervisor.get(), POLLIN, 0}}};
      // While the input is stuck, only a write tells that the stream has
      // broken.
      if (poll(watched.data(), watched.size(), kProbeIntervalMs) == 0 &&
          input_stuck_ && !stream_.Write({}))
        return std::nullopt;
      if (watched[0].revents != 0) return std::nullopt;
      PassSome();
      if (outlet_.kind == Outlet::Kind::kPort && !outlet_.output.valid())
        return GuestEnding();
      if (watched[3].revents == 0) continue;
      const Received received = ReceiveMessages(outlet_.supervisor);
      from_supervisor += received.messages;
      if (!received.closed) continue;
      for (int reads = 0; reads < kMostLastReads && PassSome(); ++reads) {
      }
      return ParseGuestEnding(from_supervisor)
          .value_or(GuestEnding{kExitMusterFailed,
                                "the job's processes on that node have ended"});
    }
  }

  // Makes both stop waiting for the outlet.
  void Stop() const { eventfd_write(stop_.get(), 1); }

 private:
  void WriteInput(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count =
          write(outlet_.input.get(), bytes.data(), bytes.size());
      if (count >= 0) {
        bytes.remove_prefix(count);
        continue;
      }
      if (errno != EAGAIN) return;
      std::array<pollfd, 2> watched = {
          {{stop_.get(), POLLIN, 0}, {outlet_.input.get(), POLLOUT, 0}}};
      input_stuck_ = true;
      poll(watched.data(), watched.size(), -1);
      input_stuck_ = false;
      if (watched[0].revents != 0 || (watched[1].revents & POLLHUP) != 0)
        return;
    }
  }

  static std::string ReadSome(UniqueFd& fd) {
    std::array<char, 64 * kKiB> buffer;
    const ssize_t count =
        fd.valid() ? read(fd.get(), buffer.data(), buffer.size()) : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN)) fd.Close();
    return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  }

  // Returns whether there was any.
  bool PassSome() {
    wire::ServeTunnelRequest message;
    api::OpenTunnelResponse& response = *message.mutable_response();
    response.set_output(ReadSome(outlet_.output));
    response.set_error_output(ReadSome(outlet_.error));
    if (response.output().empty() && response.error_output().empty())
      return false;
    if (!stream_.Write(message)) Stop();
    return true;
  }

  TunnelStream& stream_;
  Outlet outlet_;
  const UniqueFd stop_ = UniqueFd(eventfd(0, EFD_CLOEXEC));
  std::atomic<bool> input_stuck_ = false;
};

void SendEnding(TunnelStream& stream, const GuestEnding& ending) {
  wire::ServeTunnelRequest message;
  api::OpenTunnelResponse::End& end =
      *message.mutable_response()->mutable_end();
  end.set_exit_code(ending.exit_code);
  end.set_failure(Printable(ending.failure));
  stream.WriteLast(message, grpc::WriteOptions());
}

}  // namespace

void ServeTunnel(const Connection& connection, const NodeContext& node,
                 const wire::TunnelOrder& order) {
  const auto call = connection.NewCall(absl::InfiniteDuration());
  const std::unique_ptr<TunnelStream> stream =
      wire::AgentService::Stub(connection.channel()).ServeTunnel(call.get());
  wire::ServeTunnelRequest first;
  first.set_id(order.id());
  // The first answer says that the client is still there, and holds no input.
  if (wire::ServeTunnelResponse joined;
      stream->Write(first) && stream->Read(&joined)) {
    if (absl::StatusOr<Outlet> outlet = Outlet::Open(node, order);
        outlet.ok()) {
      Pump pump(*stream, *std::move(outlet));
      std::thread input(&Pump::PassInput, &pump);
      if (const std::optional<GuestEnding> ending = pump.PassOutput())
        SendEnding(*stream, *ending);
      pump.Stop();
      input.join();
    } else {
      SendEnding(*stream,
                 {kExitMusterFailed, std::string(outlet.status().message())});
      while (stream->Read(&joined)) {
      }
    }
  }
  stream->Finish();  // The scheduler ends it by cancelling.
}

}  // namespace muster::agent
