#ifndef MUSTER_AGENT_EXEC_RELAY_H_
#define MUSTER_AGENT_EXEC_RELAY_H_

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/exec/tunnel_endpoint.h"
#include "agent/supervisor/exec_protocol.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// Passes bytes between a stream and a process or a port. One thread passes the
// input, and another the output.
class Relay {
 public:
  // Gets output and error output, and returns false if the stream has broken.
  using Sink = std::function<bool(std::string, std::string)>;

  Relay(TunnelEndpoint endpoint, Sink sink);

  TunnelEndpoint& endpoint() { return endpoint_; }
  // Waits while the process does not read.
  void WriteInput(std::string_view bytes);
  // Returns once the process has ended, or unset if Stop came first.
  std::optional<ExecResult> PassOutput();
  // Makes both stop waiting.
  void Stop() const;

 private:
  // Returns whether there was any.
  bool PassSome();

  TunnelEndpoint endpoint_;
  const Sink sink_;
  const UniqueFd stop_;
  std::atomic<bool> input_stuck_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_RELAY_H_
