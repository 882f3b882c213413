#include "common/base/local_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/directory_lock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr absl::Duration kTimeout = absl::Seconds(5);

std::string LastLine(const Path& path) {
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(path);
  std::string end =
      file.ok() ? ReadAt(file->get(),
                         std::max<int64_t>(0, SizeOrZero(path) - (4 * kKiB)),
                         4 * kKiB, path)
                      .value_or("")
                : "";
  absl::StripTrailingAsciiWhitespace(&end);
  return end.substr(end.rfind('\n') + 1);
}

}  // namespace

LocalDaemon LocalDaemon::Scheduler(const Path& root) {
  return {"muster-scheduler", root / "scheduler", root / "scheduler"};
}

LocalDaemon LocalDaemon::Agent(const Path& root, int number) {
  return {"muster-agent", root / absl::StrCat("node-", number),
          root / absl::StrCat("agent-", number)};
}

bool LocalDaemon::IsRunning() const {
  return LockHolder(directory_).has_value();
}

absl::Status LocalDaemon::Ensure(std::vector<std::string> flags,
                                 const std::optional<UnixAccount>& account) {
  if (child_) {
    int status = 0;
    if (waitpid(*child_, &status, WNOHANG) != *child_) return absl::OkStatus();
    child_.reset();
    unlink(PidFile().c_str());
    const bool misused = WIFEXITED(status) && WEXITSTATUS(status) == 2;
    return absl::Status(misused ? absl::StatusCode::kInvalidArgument
                                : absl::StatusCode::kFailedPrecondition,
                        absl::StrCat(LastLine(LogFile()), " (its log is ",
                                     LogFile().native(), ")"));
  }
  if (IsRunning()) return absl::OkStatus();
  const Path program = ProgramDirectory() / program_;
  flags.insert(flags.begin(), program);
  flags.insert(flags.end(), {"--state-dir", directory_});
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(LogFile(), O_WRONLY | O_CREAT | O_APPEND));
  if (account) variables_.push_back("HOME=" + account->home);
  const pid_t pid = [&] {
    const ActingAs acting(account);
    return Spawn({.program = program,
                  .argv = std::move(flags),
                  .environment = EnvironmentWith(variables_),
                  .output_fd = log.get()});
  }();
  if (pid < 0) return ErrnoError("start", program.native());
  child_ = pid;
  return ReplaceFile(PidFile(), absl::StrCat(pid, "\n"),
                     Durability::kSurvivesProcess);
}

absl::Status LocalDaemon::Stop() {
  if (child_) {  // It may not hold its lock yet.
    kill(*child_, SIGKILL);
    waitpid(*std::exchange(child_, std::nullopt), nullptr, 0);
  }
  const absl::Time start = SteadyNow();
  const UniqueFd process = OpenProcess(LockHolder(directory_).value_or(0));
  while (const std::optional<pid_t> pid = LockHolder(directory_)) {
    const absl::Duration waited = SteadyNow() - start;
    // A holder in another pid namespace shows as 0, which kill would take for
    // our group.
    if (*pid <= 0 || waited > 2 * kTimeout)
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot stop ", program_, ", which holds ", directory_.native()));
    kill(*pid, waited > kTimeout ? SIGKILL : SIGTERM);
    absl::SleepFor(absl::Milliseconds(5));
  }
  // A process that is dying gives up its lock before its ports.
  if (pollfd gone = {process.get(), POLLIN, 0}; process.valid())
    poll(&gone, 1, static_cast<int>(absl::ToInt64Milliseconds(kTimeout)));
  // Another object of this process may have started it.
  if (pid_t pid = 0;
      absl::SimpleAtoi(ReadFile(PidFile(), kKiB).value_or(""), &pid) && pid > 0)
    waitpid(pid, nullptr, WNOHANG);
  unlink(PidFile().c_str());
  return absl::OkStatus();
}

}  // namespace muster
