// The Unix socket between an agent and a task's supervisor.
//
// The agent listens before it starts the supervisor, and hands the socket over.
// So a connection succeeds exactly while the supervisor lives, and ends when it
// dies. Messages are single bytes, and the news itself is in the directory.

#ifndef MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_
#define MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/unique_fd.h"

namespace muster::agent {

// To the supervisor. The second cuts the grace short.
inline constexpr char kStopMessage = 'S';
inline constexpr char kAbandonMessage = 'A';
// The launch has another time limit.
inline constexpr char kTimeLimitMessage = 'T';
// The task is to add its stacks to its log of them: at once, at a stall that
// the scheduler has found, or after watching its ranks for a while.
inline constexpr char kStacksMessage = 'K';
inline constexpr char kStallMessage = 'L';
inline constexpr char kWatchMessage = 'W';
// With descriptors, and on a connection of its own: see exec_protocol.h.
inline constexpr char kExecMessage = 'G';
// From it: something in the directory has changed.
inline constexpr char kNewsMessage = 'N';

// These sockets never block.
absl::StatusOr<UniqueFd> ListenAt(const Path& path);
absl::StatusOr<UniqueFd> ConnectTo(const Path& path);
UniqueFd Accept(const UniqueFd& listener);

// Dropped if the peer is gone or has many unread, which say the same.
void SendMessage(const UniqueFd& socket, char message);
inline constexpr size_t kMostDescriptorsSent = 8;
// Gives the peer these descriptors too. Returns whether it was sent.
bool SendMessage(const UniqueFd& socket, std::string_view message,
                 std::span<const int> descriptors);

struct Received {
  std::string messages;
  std::vector<UniqueFd> descriptors;
  bool closed = false;
};
Received ReceiveMessages(const UniqueFd& socket);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_
