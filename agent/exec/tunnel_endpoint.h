#ifndef MUSTER_AGENT_EXEC_TUNNEL_ENDPOINT_H_
#define MUSTER_AGENT_EXEC_TUNNEL_ENDPOINT_H_

#include <sys/ioctl.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "agent/supervisor/exec_protocol.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The node's end of a tunnel or of a step: a process in a task, or a connection
// to a port. Its descriptors never block.
struct TunnelEndpoint {
  // On this node's loopback.
  static absl::StatusOr<TunnelEndpoint> OpenPort(int port,
                                                 std::string_view node);
  // Gives `process` a terminal of this size, or else pipes, and returns their
  // other ends.
  static absl::StatusOr<TunnelEndpoint> MakeStreams(
      ExecRequest& process, const std::optional<winsize>& terminal);
  // The same, and has the task's supervisor start the process.
  static absl::StatusOr<TunnelEndpoint> Start(
      const TaskDirectory& directory, ExecRequest process,
      const std::optional<winsize>& terminal = std::nullopt);

  void CloseInput();
  void Resize(const winsize& size) const;

  // A viewer has pipes to a terminal that the supervisor keeps. An SSH server
  // has one socket for its input and output.
  enum class Kind : uint8_t { kPipes, kTerminal, kViewer, kSocket, kPort };
  Kind kind = Kind::kPipes;
  UniqueFd input;
  UniqueFd output;
  UniqueFd error;  // With pipes alone.
  // A process's connection to its supervisor.
  UniqueFd supervisor;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_TUNNEL_ENDPOINT_H_
