#include "agent/curves/log_finder.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/process.h"

namespace muster::agent {
namespace {

constexpr int kMostSharedEntries = 20'000;
// A folder with more is one of data, as a rule.
constexpr int kMostSharedEntriesInAFolder = 2'000;

std::optional<LogFormat> FormatOf(std::string_view name) {
  if (absl::StrContains(name, "tfevents")) return LogFormat::kTensorBoard;
  if (name == "metrics.csv") return LogFormat::kLightningCsv;
  if (name == "hparams.yaml") return LogFormat::kHparams;
  return std::nullopt;
}

// W&B links to the event files that it follows.
bool HoldsNoLogs(std::string_view name) {
  return name == ".git" || name == "__pycache__" || name == "node_modules" ||
         name == "site-packages" || name == "wandb";
}

}  // namespace

std::vector<FoundLog> FindLogs(const Path& root, bool shared) {
  std::vector<FoundLog> logs;
  int entries = 0;
  // Unlike WalkTree, it needs no system call for each file.
  for (std::deque<Path> folders = {root}; !folders.empty();
       folders.pop_front()) {
    std::error_code error;
    int in_folder = 0;
    for (std::filesystem::directory_iterator entry(folders.front(), error), end;
         !error && entry != end; entry.increment(error)) {
      if (shared && (++entries > kMostSharedEntries ||
                     ++in_folder > kMostSharedEntriesInAFolder))
        break;
      const std::string name = entry->path().filename();
      if (std::error_code unknown; entry->is_symlink(unknown)) continue;
      if (std::error_code unknown; entry->is_directory(unknown)) {
        if (!HoldsNoLogs(name)) folders.push_back(entry->path());
      } else if (const std::optional<LogFormat> format = FormatOf(name)) {
        logs.push_back({entry->path(), *format});
      }
    }
    if (entries > kMostSharedEntries) break;
  }
  std::ranges::sort(logs, {}, &FoundLog::path);
  return logs;
}

std::optional<pid_t> WriterOf(const Path& event_file) {
  // As in events.out.tfevents.TIME.HOST.PID.NUMBER.
  const std::string name = event_file.filename();
  const std::string host = absl::StrCat(".", HostName(), ".");
  const size_t at = name.rfind(host);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(name).substr(at + host.size());
  pid_t pid = 0;
  if (!absl::SimpleAtoi(rest.substr(0, rest.find('.')), &pid))
    return std::nullopt;
  return pid;
}

}  // namespace muster::agent
