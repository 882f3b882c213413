// The provider that runs an admin's scripts.

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/pools/provider.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kErrorBytes = 1000;
constexpr int64_t kMostOutputBytes = 4 * kMiB;
constexpr absl::Duration kUpkeepTimeout = absl::Minutes(15);

struct RunningScripts {
  absl::Mutex mutex;
  std::set<pid_t> pids ABSL_GUARDED_BY(mutex);
};
RunningScripts& Scripts() {
  static absl::NoDestructor<RunningScripts> running;
  return *running;
}

Path FolderOf(const std::string& scripts) {
  return ProgramDirectory().parent_path() / "share/muster/providers" / scripts;
}

// Returns its wait status, or nothing if it had to be killed.
std::optional<int> Await(pid_t pid, absl::Duration timeout) {
  RunningScripts& running = Scripts();
  const absl::Time start = SteadyNow();
  for (bool is_late = false;;) {
    {
      const absl::MutexLock lock(running.mutex);
      running.pids.insert(pid);
      if (int status = 0; waitpid(pid, &status, WNOHANG) != 0) {
        running.pids.erase(pid);
        return is_late ? std::nullopt : std::optional(status);
      }
    }
    const absl::Duration waited = SteadyNow() - start;
    is_late = waited > timeout;
    if (is_late) kill(-pid, SIGKILL);
    absl::SleepFor(std::clamp(waited / 10, absl::Milliseconds(2),
                              absl::Milliseconds(200)));
  }
}

// Its end, on one line.
std::string LastWords(const UniqueFd& file, const std::string& token) {
  const int64_t size = lseek(file.get(), 0, SEEK_END);
  std::string text =
      ReadAt(file.get(), std::max<int64_t>(0, size - (2 * kErrorBytes)),
             2 * kErrorBytes, "a script's output")
          .value_or("");
  if (!token.empty()) absl::StrReplaceAll({{token, "(the token)"}}, &text);
  text.erase(0, std::max<int64_t>(0, std::ssize(text) - kErrorBytes));
  return Printable(absl::StrJoin(
      absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()),
      " "));
}

class CommandProvider final : public Provider {
 public:
  CommandProvider(PoolSettings pool, std::string cluster_id)
      : pool_(std::move(pool)), cluster_id_(std::move(cluster_id)) {}

  absl::Status Create(const std::string& node,
                      const JoinConfig& join_config) override {
    return Run({"create", node}, pool_.boot_timeout, join_config).status();
  }

  absl::StatusOr<std::set<std::string>> List() override {
    ASSIGN_OR_RETURN(const std::string printed, Run({"list"}, kUpkeepTimeout));
    return std::set<std::string>(absl::StrSplit(WithoutByteOrderMark(printed),
                                                absl::ByAnyChar(" \t\r\n,\""),
                                                absl::SkipEmpty()));
  }

  absl::Status Delete(const std::string& node) override {
    return Run({"delete", node}, kUpkeepTimeout).status();
  }

 private:
  std::vector<std::string> Variables(const JoinConfig& join_config) const {
    std::vector<std::string> variables = {"MUSTER_CLUSTER_ID=" + cluster_id_,
                                          "MUSTER_POOL=" + pool_.name};
    for (const auto& [key, value] : pool_.settings)
      variables.push_back(absl::StrCat("MUSTER_SETTING_",
                                       absl::AsciiStrToUpper(key), "=", value));
    if (join_config.token.empty()) return variables;
    variables.insert(
        variables.end(),
        {"MUSTER_ADDRESS=" + join_config.address,
         "MUSTER_NODE_TOKEN=" + join_config.token,
         "MUSTER_AUTHORITY=" + join_config.authority,
         absl::StrCat("MUSTER_FAKE_GPUS=", pool_.fake_gpus ? pool_.gpus : 0)});
    return variables;
  }

  // Returns what it printed.
  absl::StatusOr<std::string> Run(std::vector<std::string> words,
                                  absl::Duration timeout,
                                  const JoinConfig& join_config = {}) const {
    const std::string command = "`" + absl::StrJoin(words, " ") + "`";
    const Path script = FolderOf(pool_.scripts) / words.front();
    words.front() = script;
    // Files, since what it leaves running would keep a pipe open.
    const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
    const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
    const pid_t pid =
        Spawn({.program = script,
               .argv = std::move(words),
               .environment = EnvironmentWith(Variables(join_config)),
               .output_fd = output.get(),
               .error_fd = errors.get(),
               .directory = script.parent_path()});
    if (pid < 0)
      return absl::FailedPreconditionError(absl::StrCat(
          ErrnoError("run", script.native()).message(),
          "; it needs a first line like #!/bin/sh, with a Unix line end"));
    const std::optional<int> status = Await(pid, timeout);
    if (status == 0) return ReadAt(output.get(), 0, kMostOutputBytes, script);
    std::string cause = LastWords(errors, join_config.token);
    if (cause.empty()) cause = LastWords(output, join_config.token);
    if (!status)
      return absl::DeadlineExceededError(
          absl::StrCat(command, " was killed after ", TypedDuration(timeout),
                       cause.empty() ? "" : ": ", cause));
    return absl::UnavailableError(
        cause.empty() ? command + " failed, and printed nothing" : cause);
  }

  const PoolSettings pool_;
  const std::string cluster_id_;
};

}  // namespace

std::unique_ptr<Provider> MakeCommandProvider(PoolSettings pool,
                                              std::string cluster_id) {
  return std::make_unique<CommandProvider>(std::move(pool),
                                           std::move(cluster_id));
}

absl::Status CheckScripts(const std::string& scripts) {
  if (!scripts.starts_with('/') && !CheckPlainName(scripts).ok())
    return absl::InvalidArgumentError(
        "give the absolute path of a folder on the scheduler's machine, or "
        "`azure`");
  for (const char* name : {"create", "list", "delete"}) {
    const Path script = FolderOf(scripts) / name;
    if (access(script.c_str(), X_OK) != 0 || IsDirectory(script))
      return absl::InvalidArgumentError(absl::StrCat(
          "the scheduler finds no program ", Printable(script.native()),
          "; the folder needs create, list and delete, which its account may "
          "run, as after `chmod +x`"));
  }
  return absl::OkStatus();
}

absl::Status CheckScriptsAreGuarded(const std::string& scripts) {
  if (!scripts.starts_with('/')) return absl::OkStatus();  // As safe as Muster.
  for (const char* name : {"", "create", "list", "delete"}) {
    const Path path = Path(scripts) / name;
    struct stat info = {};
    if (stat(path.c_str(), &info) != 0 ||
        (info.st_uid != 0 && info.st_uid != geteuid()) ||
        (info.st_mode & (S_IWGRP | S_IWOTH)) != 0)
      return absl::InvalidArgumentError(
          absl::StrCat("whoever can change ", Printable(path.native()),
                       " would get the scheduler's rights; give it to root, "
                       "and run `chmod go-w` on it"));
  }
  return absl::OkStatus();
}

void KillRunningScripts() {
  RunningScripts& running = Scripts();
  const absl::MutexLock lock(running.mutex);
  for (const pid_t pid : running.pids) kill(-pid, SIGKILL);
}

}  // namespace muster::scheduler
