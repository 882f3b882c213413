#include "agent/health/gpu_holders.h"

#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/supervisor/process_tree.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int64_t kSmallProcessBytes = kGiB;
// They encode the screen with CUDA, and may not draw. The kernel keeps 15 bytes
// of a name.
constexpr std::string_view kScreenSharers[] = {
    "gnome-remote-de", "krdpserver", "nxnode.bin", "rustdesk",
    "sunshine",        "dcvagent",   "anydesk"};

Path FolderOf(pid_t pid) { return absl::StrCat("/proc/", pid); }

std::string AccountName(uid_t uid) {
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16 * kKiB> buffer;
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? entry.pw_name : absl::StrCat("user ", uid);
}

}  // namespace

bool BelongsToTask(pid_t pid, const Path& tasks_directory) {
  for (; pid > 1; pid = ParentOf(pid)) {
    const std::string line =
        ReadFile(FolderOf(pid) / "cmdline", 16 * kKiB).value_or("");
    const std::vector<std::string_view> words =
        absl::StrSplit(line, '\0', absl::SkipEmpty());
    if (words.size() >= 2 && words[0].ends_with("/muster-supervisor") &&
        Path(words[1]).parent_path() == tasks_directory)
      return true;
  }
  return false;
}

bool IsVisible(pid_t pid) { return Exists(FolderOf(pid)); }

bool IsBackground(const GpuProcess& process) {
  const std::string name =
      ReadFile(FolderOf(process.pid) / "comm", kKiB).value_or("");
  if (name.starts_with("nvidia-cuda-mps")) return true;
  const bool is_of_desktop =
      process.draws ||
      std::ranges::any_of(kScreenSharers, [&](std::string_view sharer) {
        return name.starts_with(sharer);
      });
  return is_of_desktop &&
         process.memory_bytes.value_or(0) <= kSmallProcessBytes;
}

std::string DescribeHolder(const GpuProcess& process) {
  std::string who = "a process that the agent cannot see";
  const absl::StatusOr<std::string> name =
      ReadFile(FolderOf(process.pid) / "comm", kKiB);
  if (struct stat info = {};
      name.ok() && stat(FolderOf(process.pid).c_str(), &info) == 0) {
    who = Printable(absl::StrCat(AccountName(info.st_uid), "'s ",
                                 absl::StripAsciiWhitespace(*name)));
  }
  return absl::StrCat(
      who, " (pid ", process.pid,
      process.memory_bytes ? ", " + FormatSize(*process.memory_bytes) : "",
      ")");
}

}  // namespace muster::agent
