#ifndef MUSTER_AGENT_SUPERVISOR_CGROUP_H_
#define MUSTER_AGENT_SUPERVISOR_CGROUP_H_

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/file.h"

namespace muster::agent {

// This process's cgroup of a controller of version 1, if it has one.
Path OwnLegacyCgroup(std::string_view controller);
// And that of version 2, which may be mounted beside those.
Path OwnUnifiedCgroup();

bool SetCgroupFile(const Path& file, const absl::AlphaNum& value);

// Has the children that `spawn` starts be born in `cgroup`, and returns to
// `home`. Unset, and `spawn` is not called, if it could not be entered.
std::optional<absl::Status> SpawnInCgroup(
    const Path& cgroup, const Path& home,
    absl::FunctionRef<absl::Status()> spawn);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_CGROUP_H_
