#ifndef MUSTER_AGENT_TASKS_SHARED_ENVIRONMENTS_H_
#define MUSTER_AGENT_TASKS_SHARED_ENVIRONMENTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "agent/environments/build.h"
#include "agent/tasks/node_context.h"
#include "common/base/account.h"
#include "common/base/file.h"

namespace muster::agent {

// Gives one task the environments that other nodes have built, and hands in
// those that it builds. Call it as the task's owner.
class SharedEnvironments {
 public:
  // `watcher` is asked whether the task is interrupted, and gets the notes.
  SharedEnvironments(const NodeContext& node, wire::TaskId task,
                     std::optional<UnixAccount> owner,
                     const BuildWatcher& watcher)
      : node_(node),
        task_(std::move(task)),
        owner_(std::move(owner)),
        watcher_(watcher) {}

  // These are BuildWatcher's `fetch` and `on_built`.
  absl::StatusOr<std::optional<std::string>> Fetch(const Path& folder,
                                                   std::string_view doing);
  void HandIn(const Path& folder, bool is_complete);

 private:
  wire::ShareEnvironmentRequest RequestFor(const Path& folder) const;
  // Returns the receipt.
  absl::StatusOr<std::string> Unpack(const std::string& digest,
                                     const Path& folder) const;
  // Returns the digest of the folder's manifest.
  absl::StatusOr<std::string> Upload(const Path& folder) const;

  const NodeContext& node_;
  const wire::TaskId task_;
  const std::optional<UnixAccount> owner_;
  const BuildWatcher& watcher_;
  bool is_wanted_ = false;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TASKS_SHARED_ENVIRONMENTS_H_
