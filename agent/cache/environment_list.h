// The images and conda environments that a node has built or fetched.
#ifndef MUSTER_AGENT_CACHE_ENVIRONMENT_LIST_H_
#define MUSTER_AGENT_CACHE_ENVIRONMENT_LIST_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/account.h"
#include "common/base/file.h"

namespace muster::agent {

// The file that makes an environment's folder count. Its time says when the
// environment was last used.
inline constexpr char kEnvironmentReceipt[] = "complete";

struct StoredEnvironment {
  Path folder;
  int64_t used_ns = 0;
  std::optional<UnixAccount> owner;  // Unless it is the agent's.
};

// Those that are complete, in ROOT/KIND/NAME or ROOT/uid-N/KIND/NAME.
std::vector<StoredEnvironment> ListEnvironments(const Path& root);

void RemoveEnvironment(const StoredEnvironment& environment);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CACHE_ENVIRONMENT_LIST_H_
