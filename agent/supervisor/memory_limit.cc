#include "agent/supervisor/memory_limit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/supervisor/cgroup.h"
#include "agent/supervisor/process_tree.h"
#include "agent/supervisor/usage_meter.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// The cgroup that the systemd unit's DelegateSubgroup= puts the agent in. In
// version 2 a cgroup holds processes or limited children, never both.
constexpr std::string_view kDelegatedLeaf = "muster-agent";

// This process's cgroup of the memory controller.
Path OwnCgroup() {
  const Path legacy = OwnLegacyCgroup("memory");
  return legacy.empty() ? OwnUnifiedCgroup() : legacy;
}

}  // namespace

Path FindCgroupParent() {
  const Path own = OwnCgroup();
  if (Exists(own / "memory.limit_in_bytes"))
    return access(own.c_str(), W_OK) == 0 ? own : Path();
  const bool delegated =
      own.filename() == kDelegatedLeaf &&
      SetCgroupFile(own.parent_path() / "cgroup.subtree_control", "+memory");
  return delegated ? own.parent_path() : Path();
}

MemoryLimit::MemoryLimit(int64_t limit_bytes, Path cgroup)
    : limit_bytes_(limit_bytes) {
  if (cgroup.empty() || mkdir(cgroup.c_str(), 0755) != 0) return;
  unified_ = SetCgroupFile(cgroup / "memory.max", limit_bytes);
  if (!unified_ &&
      !SetCgroupFile(cgroup / "memory.limit_in_bytes", limit_bytes)) {
    rmdir(cgroup.c_str());
    return;
  }
  // Otherwise the job would crawl on in swap.
  SetCgroupFile(cgroup / (unified_ ? "memory.swap.max" : "memory.swappiness"),
                0);
  cgroup_ = std::move(cgroup);
}

MemoryLimit::~MemoryLimit() {
  if (!cgroup_.empty()) rmdir(cgroup_.c_str());
}

absl::Status MemoryLimit::Confine(absl::FunctionRef<absl::Status()> spawn) {
  if (cgroup_.empty()) return spawn();
  // The supervisor leaves it again, to be out of the killer's reach.
  if (std::optional<absl::Status> spawned =
          SpawnInCgroup(cgroup_, OwnCgroup(), spawn))
    return *std::move(spawned);
  rmdir(std::exchange(cgroup_, {}).c_str());
  return spawn();
}

std::optional<std::string> MemoryLimit::FindBreach() const {
  if (cgroup_.empty()) {
    const int64_t used = UsedBytes(ListDescendants(), limit_bytes_);
    if (used <= limit_bytes_) return std::nullopt;
    return absl::StrCat("it used ", FormatSize(used), ", above its limit of ",
                        FormatSize(limit_bytes_));
  }
  const int64_t kills =
      unified_ ? SumOf(cgroup_ / "memory.events", {"oom"})
               : SumOf(cgroup_ / "memory.oom_control", {"oom_kill"});
  if (kills == 0) return std::nullopt;
  return "it reached its limit of " + FormatSize(limit_bytes_);
}

}  // namespace muster::agent
