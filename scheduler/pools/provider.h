// What makes and deletes a pool's machines.

#ifndef MUSTER_SCHEDULER_POOLS_PROVIDER_H_
#define MUSTER_SCHEDULER_POOLS_PROVIDER_H_

#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "scheduler/core/pool.h"

namespace muster::scheduler {

inline constexpr char kLocalProvider[] = "local";
inline constexpr char kCommandProvider[] = "command";

// What an agent needs to join.
struct JoinConfig {
  std::string address;
  std::string token;
  std::string authority;  // In PEM form. Empty if none is needed.
};

// Its calls block, and many may run at once, but never two about one machine.
// Their errors are shown to users.
class Provider {
 public:
  virtual ~Provider() = default;

  virtual absl::Status Create(const std::string& node,
                              const JoinConfig& join_config) = 0;
  virtual absl::StatusOr<std::set<std::string>> List() = 0;
  // Succeeds also if there is no such machine.
  virtual absl::Status Delete(const std::string& node) = 0;
};

// Its machines are agents, each with a folder in `root`.
std::unique_ptr<Provider> MakeLocalProvider(PoolSettings pool, Path root);

std::unique_ptr<Provider> MakeCommandProvider(PoolSettings pool,
                                              std::string cluster_id);
// INVALID_ARGUMENT unless all three are there.
absl::Status CheckScripts(const std::string& scripts);
// The same, if any account but root and the scheduler's could change them.
absl::Status CheckScriptsAreGuarded(const std::string& scripts);
// For a scheduler that has lost its lease.
void KillRunningScripts();

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POOLS_PROVIDER_H_
