// The Unix socket between an agent and a task's supervisor.
//
// The agent listens before it starts the supervisor, and hands the socket over.
// So a connection succeeds exactly while the supervisor lives, and ends when it
// dies. Messages are single bytes, and the news itself is in the directory.

#ifndef MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_
#define MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_

#include "absl/status/statusor.h"
#include "agent/supervisor/task_directory.h"

namespace muster::agent {

// The descriptors that a supervisor starts with. The second, which only some
// get, keeps the rendezvous port reserved.
inline constexpr int kListenerFd = 3;
inline constexpr int kPortClaimFd = 4;

// To the supervisor. The second cuts the grace short.
inline constexpr char kStopMessage = 'S';
inline constexpr char kAbandonMessage = 'A';
// From it: something in the directory has changed.
inline constexpr char kNewsMessage = 'N';

// These sockets never block.
absl::StatusOr<UniqueFd> ListenInTask(const TaskDirectory& directory);
absl::StatusOr<UniqueFd> ConnectToTask(const TaskDirectory& directory);

// Dropped if the peer is gone or has many unread, which say the same.
void SendMessage(const UniqueFd& socket, char message);

struct Received {
  std::string messages;
  bool closed = false;
};
Received ReceiveMessages(const UniqueFd& socket);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SUPERVISOR_CONTROL_SOCKET_H_
