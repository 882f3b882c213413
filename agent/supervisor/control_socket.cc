#include "agent/supervisor/control_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

using Operation = int (*)(int, const sockaddr*, socklen_t);

absl::StatusOr<UniqueFd> OpenSocket(const TaskDirectory& directory,
                                    Operation operation) {
  // A socket's path holds about 100 bytes, so it goes through the open folder.
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(directory.Control(), O_PATH));
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  absl::StrCat("/proc/self/fd/", folder.get(), "/socket")
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid() || operation(fd.get(), reinterpret_cast<sockaddr*>(&address),
                               sizeof(address)) != 0) {
    return ErrnoError("use the socket in", directory.Control().native());
  }
  return fd;
}

}  // namespace

absl::StatusOr<UniqueFd> ListenInTask(const TaskDirectory& directory) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenSocket(directory, bind));
  if (listen(fd.get(), SOMAXCONN) != 0)
    return ErrnoError("listen in", directory.Control().native());
  return fd;
}

absl::StatusOr<UniqueFd> ConnectToTask(const TaskDirectory& directory) {
  return OpenSocket(directory, connect);
}

void SendMessage(const UniqueFd& socket, char message) {
  send(socket.get(), &message, 1, MSG_NOSIGNAL);
}

Received ReceiveMessages(const UniqueFd& socket) {
  std::array<char, 4096> buffer;
  const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), 0);
  if (count > 0) return {.messages = std::string(buffer.data(), count)};
  return {.closed = count == 0 || (errno != EAGAIN && errno != EINTR)};
}

}  // namespace muster::agent
