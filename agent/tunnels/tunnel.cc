#include "agent/tunnels/tunnel.h"

#include <cerrno>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "agent/exec/relay.h"
#include "agent/exec/tunnel_endpoint.h"
#include "agent/supervisor/control_socket.h"
#include "agent/supervisor/exec_protocol.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/task_runner.h"
#include "common/base/exit_codes.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::agent {
namespace {

using TunnelStream = grpc::ClientReaderWriter<wire::ServeTunnelRequest,
                                              wire::ServeTunnelResponse>;

winsize WindowOf(const api::TerminalSize& size) {
  winsize window = {};
  window.ws_row = size.rows();
  window.ws_col = size.columns();
  return window;
}

absl::StatusOr<TunnelEndpoint> OpenTarget(const NodeContext& node,
                                          const wire::TunnelOrder& order) {
  const api::TunnelTarget& target = order.target();
  if (target.port() != 0)
    return TunnelEndpoint::OpenPort(target.port(), node.name);
  const TaskDirectory directory = DirectoryOf(node, order.task());
  ExecRequest exec_process = {
      .command = {target.command().begin(), target.command().end()},
      .ssh = target.ssh()};
  if (target.has_rank()) exec_process.rank = target.rank();
  if (!target.has_terminal() || target.ssh())
    return TunnelEndpoint::Start(directory, std::move(exec_process));
  exec_process.terminal_type =
      target.terminal_type().empty() ? "xterm" : target.terminal_type();
  if (target.shell()) {
    exec_process.viewer = {target.viewer(), target.received_bytes(),
                           WindowOf(target.terminal())};
    return TunnelEndpoint::Start(directory, std::move(exec_process));
  }
  return TunnelEndpoint::Start(directory, std::move(exec_process),
                               WindowOf(target.terminal()));
}

void PassInput(TunnelStream& stream, Relay& relay) {
  for (wire::ServeTunnelResponse message; stream.Read(&message);) {
    const api::OpenTunnelRequest& request = message.request();
    if (request.has_resize())
      relay.endpoint().Resize(WindowOf(request.resize()));
    relay.WriteInput(request.input());
    if (request.input_closed()) relay.endpoint().CloseInput();
  }
  relay.Stop();
}

void SendEnding(TunnelStream& stream, const ExecResult& ending) {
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
    if (absl::StatusOr<TunnelEndpoint> endpoint = OpenTarget(node, order);
        endpoint.ok()) {
      Relay relay(
          *std::move(endpoint), [&](std::string output, std::string error) {
            wire::ServeTunnelRequest message;
            message.mutable_response()->set_output(std::move(output));
            message.mutable_response()->set_error_output(std::move(error));
            return stream->Write(message);
          });
      std::thread input(PassInput, std::ref(*stream), std::ref(relay));
      if (const std::optional<ExecResult> ending = relay.PassOutput())
        SendEnding(*stream, *ending);
      relay.Stop();
      input.join();
    } else {
      SendEnding(*stream,
                 {kExitMusterFailed, std::string(endpoint.status().message())});
      while (stream->Read(&joined)) {
      }
    }
  }
  stream->Finish();  // The scheduler ends it by cancelling.
}

}  // namespace muster::agent
