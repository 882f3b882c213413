// Lends the node's RDMA libraries to an image that has none. Without them NCCL
// falls back to sockets, and says nothing.

#ifndef MUSTER_AGENT_ENVIRONMENTS_RDMA_H_
#define MUSTER_AGENT_ENVIRONMENTS_RDMA_H_

#include <vector>

#include "common/base/file.h"

namespace muster::agent {

// Names the drivers that libibverbs is to load.
inline constexpr char kVerbsSettings[] = "/etc/libibverbs.d";

// Whether the system at `node_root` has RDMA devices, and the one at
// `image_root` no library for them.
bool LacksRdmaLibraries(const Path& node_root, const Path& image_root);

// libibverbs, its drivers and what they load, under the names that they are
// loaded by. Empty if the system has none.
std::vector<Path> FindRdmaLibraries(const Path& root);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_RDMA_H_
