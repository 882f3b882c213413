#ifndef MUSTER_AGENT_SUPERVISOR_SHELL_TERMINAL_H_
#define MUSTER_AGENT_SUPERVISOR_SHELL_TERMINAL_H_

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent/exec/tunnel_endpoint.h"
#include "agent/supervisor/exec_protocol.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// The terminal of an interactive task's shell. The supervisor keeps it, so the
// shell runs on while nobody looks. It has at most one viewer, and remembers
// enough output for the next.
class ShellTerminal {
 public:
  using Clock = std::chrono::steady_clock;

  // Gives `shell` the terminal for its streams.
  static absl::StatusOr<ShellTerminal> Open(const winsize& size,
                                            ExecRequest& shell);

  // Takes the connection and the streams, unless it fails.
  absl::Status Attach(UniqueFd& connection, ExecRequest& request);
  void Watch(std::vector<pollfd>& watched) const;
  // When Pump has work even if nothing happens.
  Clock::time_point due() const;
  // Passes on what it can without waiting.
  void Pump();
  // For a shell that has ended: gives the viewer the rest, and the result.
  void Finish(const ExecResult& result);

 private:
  struct Viewer {
    UniqueFd connection;
    UniqueFd input;
    UniqueFd output;
    int64_t sent = 0;  // An offset, as `start_` is.
    Clock::time_point last_progress;
  };

  ShellTerminal(TunnelEndpoint master, UniqueFd slave)
      : master_(std::move(master)), slave_(std::move(slave)) {}

  int64_t end() const { return start_ + std::ssize(history_); }
  bool WaitsForViewer() const;
  // Returns whether there was any.
  bool ReadOutput();
  void SendOutput();
  void PassInput();
  // Where a new viewer begins.
  int64_t PrepareReplay();

  TunnelEndpoint master_;
  UniqueFd slave_;  // Without one, the master would always be readable.
  std::string history_;
  int64_t start_ = 0;  // Of `history_`, among all that the shell has written.
  std::string keys_;   // Those that the terminal has not taken yet.
  std::optional<Viewer> viewer_;
  // Of the last viewer: its id, and the offset of its first byte.
  std::string viewer_id_;
  int64_t viewer_start_ = 0;
};

// Overwrites with NUL, which terminals ignore, the escape sequences from
// `first` on that a terminal would answer as if someone had typed.
void SilenceQueries(std::string& output, size_t first);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_SHELL_TERMINAL_H_
