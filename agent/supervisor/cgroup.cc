#include "agent/supervisor/cgroup.h"

#include <fcntl.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

Path MountOf(std::string_view controller) {
  const Path mounts = "/sys/fs/cgroup";
  if (controller != kUnified) return mounts / controller;
  return IsUnified(mounts) ? mounts : mounts / "unified";
}

}  // namespace

Cgroups CgroupsOf(pid_t pid) {
  const std::string table =
      ReadFile(absl::StrCat("/proc/", pid, "/cgroup"), 64 * kKiB).value_or("");
  Cgroups cgroups;
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    for (const std::string_view controller :
         absl::StrSplit(absl::StripPrefix(fields[1], "name="), ',')) {
      cgroups.emplace(controller,
                      absl::StrCat(MountOf(controller).native(), fields[2]));
    }
  }
  return cgroups;
}

bool IsUnified(const Path& cgroup) {
  return Exists(cgroup / "cgroup.controllers");
}

bool SetCgroupFile(const Path& file, const absl::AlphaNum& value) {
  const absl::StatusOr<UniqueFd> fd = Open(file, O_WRONLY);
  return fd.ok() && WriteAll(fd->get(), value.Piece(), file).ok();
}

void HandDownControllers(const Path& cgroup) {
  // That fails where there are processes. `cpu` alone would not, but would
  // leave the children unable to take any.
  const Path control = cgroup / "cgroup.subtree_control";
  if (SetCgroupFile(control, "+memory")) SetCgroupFile(control, "+cpu");
}

std::vector<pid_t> ProcessesIn(const Path& cgroup) {
  const std::string list =
      ReadFile(cgroup / "cgroup.procs", 64 * kMiB).value_or("");
  std::vector<pid_t> pids;
  for (const std::string_view line : absl::StrSplit(list, '\n')) {
    // Those of other namespaces are listed as 0.
    if (pid_t pid = 0; absl::SimpleAtoi(line, &pid) && pid > 0)
      pids.push_back(pid);
  }
  return pids;
}

}  // namespace muster::agent
