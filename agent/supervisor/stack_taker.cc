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
  ASSIGN_OR_RETURN(const UniqueFd log,
                   Open(directory.StacksLog(), O_WRONLY | O_CREAT | O_APPEND));
  ASSIGN_OR_RETURN(const UniqueFd errors, Open("/dev/null", O_WRONLY));
  const Path program = ProgramDirectory() / "muster-stacks";
  std::vector<std::string> words = {
      program, absl::StrCat(static_cast<int>(order.occasion)),
      absl::StrCat(order.watch_for.count()), launch.directory,
      launch.temporary_directory};
  for (const auto& [pid, rank, is_named] : processes)
    words.push_back(absl::StrCat(pid, ":", rank, ":", is_named));
  std::vector<std::string> environment = launch.environment;
  std::erase_if(environment, [](const std::string& entry) {
    return !entry.starts_with("PATH=");
  });
  const ActingAs owner(directory.owner());
  pid_ = std::max(0, Spawn({.program = program,
                            .argv = std::move(words),
                            .environment = std::move(environment),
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
