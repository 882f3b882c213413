#include "bench/load/head.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::bench {

Head::~Head() {
  Kill();
  RemoveTree(folder_).IgnoreError();
}

absl::Status Head::Start() {
  // Below those that connections get, and with the next one for the web page.
  for (int port = 20'000; address_.port == 0; port += 2) {
    if (IsPortFree(port) && IsPortFree(port + 1)) address_.port = port;
  }
  const Path program = ProgramDirectory() / "muster-scheduler";
  const Path log_file = folder_ / "scheduler.log";
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(log_file, O_WRONLY | O_CREAT | O_TRUNC));
  // setpriv has it killed with this process, however that ends.
  pid_ =
      Spawn({.program = "/usr/bin/env",
             .argv = {"env", "setpriv", "--pdeathsig", "KILL", program,
                      "--state-dir", folder_, "--listen", address_.ToString()},
             .output_fd = log.get()});
  if (pid_ < 0) return ErrnoError("start", program.native());
  while (!IsListening(address_.port)) {
    if (waitpid(pid_, nullptr, WNOHANG) == pid_) {
      pid_ = 0;
      return absl::FailedPreconditionError(
          ReadFile(log_file, kMiB).value_or("the scheduler has exited"));
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
  return absl::OkStatus();
}

void Head::Kill() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

absl::Duration Head::CpuTime() const {
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return absl::DurationFromTimespec(time);
}

int64_t Head::PeakMemoryBytes() const {
  const std::string status =
      ReadFile(absl::StrCat("/proc/", pid_, "/status"), kMiB).value_or("");
  constexpr std::string_view kKey = "VmHWM:";
  const size_t at = status.find(kKey);
  return at == std::string::npos
             ? 0
             : kKiB * std::strtoll(&status[at + kKey.size()], nullptr, 10);
}

absl::StatusOr<Endpoint> Head::With(const char* token_file) const {
  ASSIGN_OR_RETURN(std::string token, ReadFile(folder_ / token_file, kKiB));
  return Endpoint{.addresses = {address_}, .token = std::move(token)};
}

}  // namespace muster::bench
