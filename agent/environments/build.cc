#include "agent/environments/build.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/supervisor/process_tree.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

constexpr int kBuildPollMs = 100;
// Each note comes twice as late as the one before, so these span an hour.
constexpr absl::Duration kFirstProgressNote = absl::Seconds(2);
constexpr int kMostProgressNotes = 12;
// The job holds its GPUs meanwhile, and so do those that wait for the build.
constexpr absl::Duration kLongestStall = absl::Minutes(30);
constexpr size_t kLogLinesInReason = 10;
constexpr size_t kLongestLogLine = 240;

// The agent ignores SIGCHLD and so cannot wait for a status. A shell tells it
// on descriptor 3. A build has reserved no memory, so it is to die before a
// job.
constexpr char kRunAndTellStatus[] =
    R"(echo 1000 2>&- >/proc/$$/oom_score_adj; cd "$1" && shift && "$@" 3>&-; echo $? >&3)";

std::string WithoutColours(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\x1b') {
      plain += text[i];
      continue;
    }
    while (i < text.size() && !absl::ascii_isalpha(text[i])) ++i;
  }
  return plain;
}

// The last lines of a log that say anything, on one line.
std::string TailOf(const Path& log, size_t count) {
  constexpr int64_t kBytes = 8 * kKiB;
  const absl::StatusOr<UniqueFd> file = Open(log, O_RDONLY);
  if (!file.ok()) return "";
  const int64_t offset = std::max<int64_t>(0, SizeOrZero(log) - kBytes);
  const std::string text =
      WithoutColours(ReadAt(file->get(), offset, kBytes, log).value_or(""));
  std::vector<std::string_view> lines;
  for (const std::string_view line :
       absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()))
    lines.push_back(
        absl::StripAsciiWhitespace(line).substr(0, kLongestLogLine));
  const auto kept = static_cast<ptrdiff_t>(std::min(count, lines.size()));
  return absl::StrJoin(lines.end() - kept, lines.end(), " | ");
}

// Adds the agent's variables, which hold its proxies and certificates, but not
// those that would lead to its cluster or to another Python's packages.
void InheritVariables(std::vector<std::string>& variables) {
  // Nor, for a job's owner, to root's own folders.
  const bool acts_as_owner = getuid() != geteuid();
  if (acts_as_owner) {
    const UnixAccount owner = CurrentAccount();
    variables.insert(
        variables.end(),
        {"HOME=" + owner.home, "USER=" + owner.name, "LOGNAME=" + owner.name});
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (name.starts_with("MUSTER_") || name.starts_with("PYTHON") ||
        name == "CONDA_PREFIX=" || name == "VIRTUAL_ENV=")
      continue;
    if (acts_as_owner &&
        (name.starts_with("XDG_") || name == "MAMBA_ROOT_PREFIX="))
      continue;
    if (std::ranges::none_of(variables, [&](const std::string& given) {
          return given.starts_with(name);
        }))
      variables.emplace_back(variable);
  }
}

}  // namespace

std::vector<std::string> InstallersVariables(
    std::vector<std::string> variables) {
  InheritVariables(variables);
  return variables;
}

Build::Build(Path folder, std::string doing, BuildWatcher watcher)
    : folder_(std::move(folder)),
      doing_(std::move(doing)),
      watcher_(std::move(watcher)) {}

absl::StatusOr<std::string> Build::Once(
    absl::FunctionRef<absl::StatusOr<std::string>()> fill) {
  watcher_.hold(folder_);
  if (!Exists(Receipt())) {
    ASSIGN_OR_RETURN(const UniqueFd turn, AwaitTurn());
    if (!Exists(Receipt())) {
      RETURN_IF_ERROR(Clear());
      absl::StatusOr<std::string> receipt = Fill(fill);
      if (!receipt.ok()) Clear().IgnoreError();  // The next build tries again.
      return receipt;
    }
  }
  // Its time tells whoever cleans up when the folder was last used.
  utimensat(AT_FDCWD, Receipt().c_str(), nullptr, 0);
  return ReadFile(Receipt(), kKiB);
}

absl::StatusOr<UniqueFd> Build::AwaitTurn() const {
  RETURN_IF_ERROR(MakeDirectories(folder_.parent_path()));
  const Path path = folder_.native() + ".lock";
  ASSIGN_OR_RETURN(UniqueFd lock, Open(path, O_RDWR | O_CREAT));
  for (bool told = false; flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
       told = true) {
    if (errno != EWOULDBLOCK) return ErrnoError("lock", path.native());
    if (watcher_.interrupted()) return absl::CancelledError();
    if (!told) watcher_.note("waiting for another job, which is " + doing_);
    absl::SleepFor(absl::Milliseconds(kBuildPollMs));
  }
  return lock;
}

absl::StatusOr<std::string> Build::Fill(
    absl::FunctionRef<absl::StatusOr<std::string>()> fill) {
  RETURN_IF_ERROR(MakeDirectories(Scratch()));
  ASSIGN_OR_RETURN(const std::optional<std::string> fetched,
                   watcher_.fetch(folder_, doing_));
  if (fetched) {
    RETURN_IF_ERROR(Complete(*fetched));
    return *fetched;
  }
  const absl::Cleanup tell = [this] {
    watcher_.on_built(folder_, Exists(Receipt()));
  };
  RETURN_IF_ERROR(Clear());  // Of what a fetch that failed has left.
  RETURN_IF_ERROR(MakeDirectories(Scratch()));
  start_ = SteadyNow();
  watcher_.note(doing_ + ", which this node does once");
  ASSIGN_OR_RETURN(std::string receipt, fill());
  KillMarkedProcesses(Marker(), /*mark=*/0);
  RETURN_IF_ERROR(Complete(receipt));
  watcher_.note(absl::StrCat("finished ", doing_, " in ",
                             absl::ToInt64Seconds(SteadyNow() - start_), "s"));
  return receipt;
}

absl::Status Build::Complete(std::string_view receipt) const {
  RETURN_IF_ERROR(RemoveTree(Scratch()));
  // After a power cut the receipt must not vouch for files that were lost.
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(folder_, O_RDONLY));
  if (syncfs(folder.get()) != 0) return ErrnoError("flush", folder_.native());
  return ReplaceFile(Receipt(), receipt, Durability::kSurvivesPowerCut);
}

absl::Status Build::Clear() const {
  if (!Exists(folder_)) return absl::OkStatus();
  KillMarkedProcesses(Marker(), /*mark=*/0);
  return RemoveTree(folder_);
}

absl::Status Build::Run(const std::vector<std::string>& command,
                        std::vector<std::string> variables) {
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(Log(), O_WRONLY | O_CREAT | O_APPEND));
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
  const UniqueFd reader(ends[0]);
  UniqueFd writer(ends[1]);
  variables.push_back(Marker());
  InheritVariables(variables);
  SpawnOptions options = {
      .program = "/bin/sh",
      .argv = {"sh", "-c", kRunAndTellStatus, "sh", directory_.native()},
      .environment = std::move(variables),
      .output_fd = log.get(),
      .passed_fds = {writer.get()}};
  options.argv.insert(options.argv.end(), command.begin(), command.end());
  if (Spawn(options) < 0) return ErrnoError("start", command.front());
  writer.Close();

  int64_t bytes_before = -1;
  absl::Time next_look = SteadyNow();
  for (pollfd ended = {reader.get(), POLLIN, 0};
       poll(&ended, 1, kBuildPollMs) <= 0;) {
    if (watcher_.interrupted()) return absl::CancelledError();
    NoteProgressIfDue();
    if (SteadyNow() < next_look) continue;
    next_look = SteadyNow() + kLongestStall;
    if (const int64_t bytes = TreeBytes(folder_);
        std::exchange(bytes_before, bytes) == bytes)
      return absl::InvalidArgumentError(absl::StrCat(
          doing_, " wrote nothing for ", TypedDuration(kLongestStall),
          "; check the node's network. Its last line: ", TailOf(Log(), 1)));
  }
  char first_digit = 0;
  if (read(reader.get(), &first_digit, 1) == 1 && first_digit == '0')
    return absl::OkStatus();
  const std::string tail = TailOf(Log(), kLogLinesInReason);
  return absl::InvalidArgumentError(
      absl::StrCat(doing_, " failed", tail.empty() ? "" : ": ", tail));
}

void Build::NoteProgressIfDue() {
  const absl::Duration elapsed = SteadyNow() - start_;
  if (progress_notes_ == kMostProgressNotes ||
      elapsed < kFirstProgressNote * (int64_t{1} << progress_notes_))
    return;
  ++progress_notes_;
  const std::string line = TailOf(Log(), 1);
  watcher_.note(absl::StrCat("after ", absl::ToInt64Seconds(elapsed),
                             "s: ", line.empty() ? "still " + doing_ : line));
}

}  // namespace muster::agent
