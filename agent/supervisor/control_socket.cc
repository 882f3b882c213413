#include "agent/supervisor/control_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

using Operation = int (*)(int, const sockaddr*, socklen_t);

// What sendmsg and recvmsg take.
struct Envelope {
  explicit Envelope(std::span<char> bytes)
      : content{bytes.data(), bytes.size()} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptorsSent *
                                               sizeof(int))> control = {};
  msghdr header = {};
};

absl::StatusOr<UniqueFd> OpenSocket(const Path& path, Operation operation) {
  // A socket's path holds about 100 bytes, so it goes through the open folder.
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(path.parent_path(), O_PATH));
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  absl::StrCat("/proc/self/fd/", folder.get(), "/", path.filename().native())
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid() || operation(fd.get(), reinterpret_cast<sockaddr*>(&address),
                               sizeof(address)) != 0) {
    return ErrnoError("use the socket", path.native());
  }
  return fd;
}

}  // namespace

absl::StatusOr<UniqueFd> ListenAt(const Path& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenSocket(path, bind));
  if (listen(fd.get(), SOMAXCONN) != 0)
    return ErrnoError("listen on", path.native());
  return fd;
}

absl::StatusOr<UniqueFd> ConnectTo(const Path& path) {
  return OpenSocket(path, connect);
}

UniqueFd Accept(const UniqueFd& listener) {
  return UniqueFd(
      accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

void SendMessage(const UniqueFd& socket, char message) {
  send(socket.get(), &message, 1, MSG_NOSIGNAL);
}

bool SendMessage(const UniqueFd& socket, std::string_view message,
                 std::span<const int> descriptors) {
  Envelope envelope({const_cast<char*>(message.data()), message.size()});
  envelope.header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  return sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL) ==
         std::ssize(message);
}

Received ReceiveMessages(const UniqueFd& socket) {
  std::array<char, 4096> buffer;
  Envelope envelope(buffer);
  const ssize_t count =
      recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC);
  if (count <= 0)
    return {.closed = count == 0 || (errno != EAGAIN && errno != EINTR)};
  Received received = {.messages = std::string(buffer.data(), count)};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> descriptors((rights->cmsg_len - CMSG_LEN(0)) /
                                 sizeof(int));
    std::memcpy(descriptors.data(), CMSG_DATA(rights),
                descriptors.size() * sizeof(int));
    for (const int descriptor : descriptors)
      received.descriptors.emplace_back(descriptor);
  }
  return received;
}

}  // namespace muster::agent
