// The Client's end of a tunnel.

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <thread>

#include "cli/client/client.h"
#include "cli/client/transport.h"
#include "common/base/units.h"
#include "muster/v1/tunnel_service.grpc.pb.h"

namespace muster::cli {
namespace {

using TunnelStream =
    grpc::ClientReaderWriter<v1::OpenTunnelRequest, v1::OpenTunnelResponse>;

// Returns once `stop` is readable, or the stream is over.
void SendInput(TunnelStream& stream, Client::TunnelEnds ends,
               const UniqueFd& stop) {
  std::array<char, 64 * kKiB> buffer;
  while (true) {
    std::array<pollfd, 3> watched = {{{stop.get(), POLLIN, 0},
                                      {ends.input_fd, POLLIN, 0},
                                      {ends.resize_fd, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    v1::OpenTunnelRequest request;
    eventfd_t resizes = 0;
    if (winsize window = {}; watched[2].revents != 0 &&
                             eventfd_read(ends.resize_fd, &resizes) == 0 &&
                             ioctl(ends.output_fd, TIOCGWINSZ, &window) == 0) {
      request.mutable_resize()->set_rows(window.ws_row);
      request.mutable_resize()->set_columns(window.ws_col);
    }
    if (watched[1].revents != 0) {
      const ssize_t count = read(ends.input_fd, buffer.data(), buffer.size());
      if (count > 0) request.set_input(std::string_view(buffer.data(), count));
      request.set_input_closed(
          count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR));
      if (request.input_closed()) ends.input_fd = -1;
    }
    if (!stream.Write(request)) return;
  }
}

}  // namespace

absl::StatusOr<v1::OpenTunnelResponse::End> Client::Tunnel(
    const v1::TunnelTarget& target, TunnelEnds ends) const {
  const auto call = transport_->connection.NewCall(absl::InfiniteDuration());
  const std::unique_ptr<TunnelStream> stream =
      v1::TunnelService::Stub(transport_->connection.channel())
          .OpenTunnel(call.get());
  v1::OpenTunnelRequest first;
  *first.mutable_target() = target;
  stream->Write(first);
  const UniqueFd stop(eventfd(0, EFD_CLOEXEC));
  std::thread input(SendInput, std::ref(*stream), ends, std::cref(stop));
  std::optional<v1::OpenTunnelResponse::End> end;
  absl::Status status;
  for (v1::OpenTunnelResponse response;
       !end && status.ok() && stream->Read(&response);) {
    status = WriteAll(ends.output_fd, response.output(), "the output");
    status.Update(
        WriteAll(ends.error_fd, response.error_output(), "the output"));
    if (ends.received_bytes != nullptr)
      *ends.received_bytes += std::ssize(response.output());
    if (response.has_end()) end = response.end();
  }
  if (!status.ok()) status = absl::AbortedError(status.message());
  if (end || !status.ok()) call->TryCancel();
  eventfd_write(stop.get(), 1);
  input.join();
  status.Update(FromGrpc(stream->Finish()));
  if (end) return *std::move(end);
  return status.ok() ? absl::UnavailableError("the tunnel ended without a word")
                     : status;
}

}  // namespace muster::cli
