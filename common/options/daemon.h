// What the main functions of the scheduler and the agent share.

#ifndef MUSTER_COMMON_OPTIONS_DAEMON_H_
#define MUSTER_COMMON_OPTIONS_DAEMON_H_

#include <optional>

#include "absl/status/status.h"
#include "common/options/command_line.h"

namespace muster {

// Reads the command line and readies the process: logging on, inherited
// descriptors closed, and stop signals held for WaitForStopSignal. Call it
// before any thread starts. Returns an exit status if there is no more to do.
std::optional<int> StartDaemon(CommandLine command_line, int argc, char** argv);

// Returns after SIGTERM, SIGINT or RequestStop.
void WaitForStopSignal();
void RequestStop();

// Prints a failure, and ends the process without waiting for its threads:
// daemons are built to survive kill -9, so there is nothing to tidy.
[[noreturn]] void ExitDaemon(const CommandLine& command_line,
                             const absl::Status& status);

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_DAEMON_H_
