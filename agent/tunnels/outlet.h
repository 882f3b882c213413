#ifndef MUSTER_AGENT_TUNNELS_OUTLET_H_
#define MUSTER_AGENT_TUNNELS_OUTLET_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "agent/tasks/node_context.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The node's end of a tunnel: a guest of a task, or a connection to a port. Its
// descriptors never block.
struct Outlet {
  static absl::StatusOr<Outlet> Open(const NodeContext& node,
                                     const wire::TunnelOrder& order);

  void CloseInput();
  void Resize(const api::TerminalSize& size) const;

  enum class Kind : uint8_t { kPipes, kTerminal, kPort };
  Kind kind = Kind::kPipes;
  UniqueFd input;
  UniqueFd output;
  UniqueFd error;  // With pipes alone.
  // A guest's connection to its supervisor.
  UniqueFd supervisor;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TUNNELS_OUTLET_H_
