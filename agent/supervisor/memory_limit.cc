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
  const std::string table =
      ReadFile("/proc/self/cgroup", 64 * kKiB).value_or("");
  Path unified;
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (fields[1] == "memory")
      return absl::StrCat("/sys/fs/cgroup/memory", fields[2]);
    if (fields[1].empty()) unified = absl::StrCat("/sys/fs/cgroup", fields[2]);
  }
  return unified;
}

bool Set(const Path& file, const absl::AlphaNum& value) {
  const absl::StatusOr<UniqueFd> fd = Open(file, O_WRONLY);
  return fd.ok() && WriteAll(fd->get(), value.Piece(), file).ok();
}

}  // namespace

Path FindCgroupParent() {
  const Path own = OwnCgroup();
  if (Exists(own / "memory.limit_in_bytes"))
    return access(own.c_str(), W_OK) == 0 ? own : Path();
  const bool delegated =
      own.filename() == kDelegatedLeaf &&
      Set(own.parent_path() / "cgroup.subtree_control", "+memory");
  return delegated ? own.parent_path() : Path();
}

MemoryLimit::MemoryLimit(int64_t limit_bytes, Path cgroup)
    : limit_bytes_(limit_bytes) {
  if (cgroup.empty() || mkdir(cgroup.c_str(), 0755) != 0) return;
  unified_ = Set(cgroup / "memory.max", limit_bytes);
  if (!unified_ && !Set(cgroup / "memory.limit_in_bytes", limit_bytes)) {
    rmdir(cgroup.c_str());
    return;
  }
  // Otherwise the job would crawl on in swap.
  Set(cgroup / (unified_ ? "memory.swap.max" : "memory.swappiness"), 0);
  cgroup_ = std::move(cgroup);
}

MemoryLimit::~MemoryLimit() {
  if (!cgroup_.empty()) rmdir(cgroup_.c_str());
}

absl::Status MemoryLimit::Confine(absl::FunctionRef<absl::Status()> spawn) {
  if (cgroup_.empty()) return spawn();
  // Children are born in their parent's cgroup. It then leaves, to be out of
  // the killer's reach.
  const Path home = OwnCgroup();
  if (!Set(cgroup_ / "cgroup.procs", 0)) {
    rmdir(std::exchange(cgroup_, {}).c_str());
    return spawn();
  }
  absl::Status spawned = spawn();
  Set(home / "cgroup.procs", 0);
  return spawned;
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
