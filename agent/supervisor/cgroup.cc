#include "agent/supervisor/cgroup.h"

#include <fcntl.h>

#include <vector>

#include "absl/strings/str_split.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr char kCgroupMounts[] = "/sys/fs/cgroup";

Path OwnCgroupIn(const Path& mount, std::string_view controller) {
  const std::string table =
      ReadFile("/proc/self/cgroup", 64 * kKiB).value_or("");
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && fields[1] == controller)
      return absl::StrCat(mount.native(), fields[2]);
  }
  return {};
}

}  // namespace

Path OwnLegacyCgroup(std::string_view controller) {
  return OwnCgroupIn(Path(kCgroupMounts) / controller, controller);
}

Path OwnUnifiedCgroup() {
  for (const Path& mount :
       {Path(kCgroupMounts), Path(kCgroupMounts) / "unified"}) {
    if (Exists(mount / "cgroup.controllers")) return OwnCgroupIn(mount, "");
  }
  return {};
}

bool SetCgroupFile(const Path& file, const absl::AlphaNum& value) {
  const absl::StatusOr<UniqueFd> fd = Open(file, O_WRONLY);
  return fd.ok() && WriteAll(fd->get(), value.Piece(), file).ok();
}

std::optional<absl::Status> SpawnInCgroup(
    const Path& cgroup, const Path& home,
    absl::FunctionRef<absl::Status()> spawn) {
  if (!SetCgroupFile(cgroup / "cgroup.procs", 0)) return std::nullopt;
  absl::Status spawned = spawn();
  SetCgroupFile(home / "cgroup.procs", 0);
  return spawned;
}

}  // namespace muster::agent
