// What the main functions of the scheduler and the agent share.

#ifndef MUSTER_COMMON_OPTIONS_DAEMON_H_
#define MUSTER_COMMON_OPTIONS_DAEMON_H_

#include <functional>
#include <optional>
#include <thread>

#include "absl/status/status.h"
#include "common/base/unique_fd.h"
#include "common/options/command_line.h"

namespace muster {

// Reads the command line and readies the process: logging on, inherited
// descriptors closed, and stop signals held for ExitOnStopSignal. Call it
// before any thread starts. Returns an exit status if there is no more to do.
std::optional<int> StartDaemon(CommandLine command_line, int argc, char** argv);

// Daemons are built to survive kill -9, so they end without tidying up or
// waiting for their threads: at SIGTERM or SIGINT, or with an error to print.
[[noreturn]] void ExitOnStopSignal(
    const std::function<void()>& before = nullptr);
[[noreturn]] void ExitWithError(std::string_view program,
                                const absl::Status& error);

// While it exists, a stop signal ends the process at once.
class StoppableWait {
 public:
  StoppableWait();
  ~StoppableWait();
  StoppableWait(const StoppableWait&) = delete;
  StoppableWait& operator=(const StoppableWait&) = delete;

 private:
  UniqueFd over_;
  std::thread thread_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_DAEMON_H_
