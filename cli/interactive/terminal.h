// The user's end of a command in a job.

#ifndef MUSTER_CLI_INTERACTIVE_TERMINAL_H_
#define MUSTER_CLI_INTERACTIVE_TERMINAL_H_

#include <functional>

#include "absl/status/statusor.h"
#include "cli/client/client.h"

namespace muster::cli {

// Whether both standard input and standard output are a terminal.
bool IsAtTerminal();

// At SIGINT, SIGTERM or SIGHUP, puts the terminal right, runs `last_words` on
// another thread, and ends the process. Call it once.
void OnStopSignal(std::function<void(int signal)> last_words);

// Joins this process's streams to the target's command, and returns its exit
// status. `with_terminal` passes every key on, Ctrl-C too.
absl::StatusOr<int> Attach(const Client& client, v1::TunnelTarget target,
                           bool with_terminal);

// Joins this terminal to that of a job's shell, and again after each break.
// Returns the job once it has ended. If the user detaches, the process ends.
absl::StatusOr<v1::Job> AttachToShell(const Client& client, int64_t id);

}  // namespace muster::cli

#endif  // MUSTER_CLI_INTERACTIVE_TERMINAL_H_
