#include "agent/supervisor/stack_taker.h"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/account.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {

bool NeedsPtracer() {
  return ReadFile("/proc/sys/kernel/yama/ptrace_scope", kKiB)
      .value_or("")
      .starts_with('1');
}

void StackTaker::Want(const Order& order) {
  if (std::ranges::count(orders_, order) == 0) orders_.push_back(order);
}

absl::Status StackTaker::Start(const TaskDirectory& directory,
                               const Launch& launch,
                               std::span<const RankedProcess> processes) {
  const Order order = orders_.front();
  orders_.pop_front();
  if (order.occasion == Order::Occasion::kAsked &&
      SizeOrZero(directory.StacksLog()) > launch.log_limit_bytes)
    return absl::ResourceExhaustedError(
        "they were asked for so often that they have reached the log limit");
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(directory.StacksLog(), O_WRONLY | O_CREAT | O_APPEND |
                                                   O_NOFOLLOW | O_NONBLOCK));
  ASSIGN_OR_RETURN(const UniqueFd errors, Open("/dev/null", O_WRONLY));
  const Path program = ProgramDirectory() / "muster-stacks";
  std::vector<std::string> words = {
      program, absl::StrCat(static_cast<int>(order.occasion)),
      absl::StrCat(order.watch_for.count()), launch.directory,
      launch.temporary_directory};
  for (const auto& [pid, rank, is_named] : processes)
    words.push_back(absl::StrCat(pid, ":", rank, ":", is_named));
  const ActingAs owner(directory.owner());
  pid_ = std::max(0, Spawn({.program = program,
                            .argv = std::move(words),
                            .environment = {{"PATH=" + GetEnv("PATH")}},
                            .output_fd = log.get(),
                            .error_fd = errors.get()}));
  return pid_ != 0 ? absl::OkStatus() : ErrnoError("start", program.native());
}

bool StackTaker::Reaped(pid_t pid) {
  if (pid != pid_) return false;
  pid_ = 0;
  return true;
}

}  // namespace muster::agent
