#include "agent/exec/tunnel_endpoint.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

UniqueFd Duplicate(const UniqueFd& fd) {
  return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0));
}

UniqueFd ConnectToPort(const char* host, int port) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (getaddrinfo(host, absl::StrCat(port).c_str(), &hints, &found) != 0)
    return UniqueFd();
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found,
                                                               freeaddrinfo);
  UniqueFd connection(
      socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(connection.get(), address->ai_addr, address->ai_addrlen) != 0)
    return UniqueFd();
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  return connection;
}

absl::Status OpenTerminal(const winsize& size, TunnelEndpoint& endpoint,
                          ExecRequest& process) {
  endpoint.kind = TunnelEndpoint::Kind::kTerminal;
  endpoint.output = UniqueFd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name = {};
  const int master = endpoint.output.get();
  if (master < 0 || unlockpt(master) != 0 ||
      ptsname_r(master, name.data(), name.size()) != 0)
    return ErrnoError("make", "a terminal");
  endpoint.input = Duplicate(endpoint.output);
  endpoint.Resize(size);
  ASSIGN_OR_RETURN(process.input, muster::Open(name.data(), O_RDWR | O_NOCTTY));
  process.output = Duplicate(process.input);
  process.error = Duplicate(process.input);
  return absl::OkStatus();
}

absl::Status OpenPipes(TunnelEndpoint& endpoint, ExecRequest& process) {
  for (const auto& [reader, writer] :
       {std::pair(&process.input, &endpoint.input),
        {&endpoint.output, &process.output},
        {&endpoint.error, &process.error}}) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
    *reader = UniqueFd(ends[0]);
    *writer = UniqueFd(ends[1]);
  }
  return absl::OkStatus();
}

absl::Status JoinBySocket(TunnelEndpoint& endpoint, ExecRequest& process) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return ErrnoError("make", "a socket");
  endpoint.kind = TunnelEndpoint::Kind::kSocket;
  endpoint.input = UniqueFd(ends[0]);
  endpoint.output = Duplicate(endpoint.input);
  process.input = UniqueFd(ends[1]);
  process.output = Duplicate(process.input);
  return absl::OkStatus();
}

TunnelEndpoint NeverBlocking(TunnelEndpoint endpoint) {
  for (const UniqueFd* fd :
       {&endpoint.input, &endpoint.output, &endpoint.error})
    fcntl(fd->get(), F_SETFL, O_NONBLOCK);
  return endpoint;
}

}  // namespace

absl::StatusOr<TunnelEndpoint> TunnelEndpoint::OpenPort(int port,
                                                        std::string_view node) {
  TunnelEndpoint endpoint = {.kind = Kind::kPort};
  for (const char* host : {"127.0.0.1", "::1"}) {
    if (!endpoint.output.valid()) endpoint.output = ConnectToPort(host, port);
  }
  if (!endpoint.output.valid())
    return absl::UnavailableError(
        absl::StrCat("nothing listens on port ", port, " of ", node,
                     " yet; the job's log may say which port it took"));
  endpoint.input = Duplicate(endpoint.output);
  return NeverBlocking(std::move(endpoint));
}

absl::StatusOr<TunnelEndpoint> TunnelEndpoint::MakeStreams(
    ExecRequest& process, const std::optional<winsize>& terminal) {
  TunnelEndpoint endpoint;
  RETURN_IF_ERROR(terminal ? OpenTerminal(*terminal, endpoint, process)
                           : OpenPipes(endpoint, process));
  if (process.ssh) RETURN_IF_ERROR(JoinBySocket(endpoint, process));
  if (process.viewer && !terminal) endpoint.kind = Kind::kViewer;
  return NeverBlocking(std::move(endpoint));
}

absl::StatusOr<TunnelEndpoint> TunnelEndpoint::Start(
    const TaskDirectory& directory, ExecRequest process,
    const std::optional<winsize>& terminal) {
  ASSIGN_OR_RETURN(TunnelEndpoint endpoint, MakeStreams(process, terminal));
  ASSIGN_OR_RETURN(endpoint.supervisor, RequestExec(directory, process));
  return endpoint;
}

void TunnelEndpoint::CloseInput() {
  if (kind == Kind::kPort || kind == Kind::kSocket)
    shutdown(input.get(), SHUT_WR);
  if (kind == Kind::kTerminal)
    std::ignore = write(input.get(), "\x04", 1);  // Ctrl-D.
  input.Close();
}

void TunnelEndpoint::Resize(const winsize& size) const {
  if (kind == Kind::kTerminal) ioctl(input.get(), TIOCSWINSZ, &size);
  if (kind == Kind::kViewer)
    send(supervisor.get(), &size, sizeof(size), MSG_NOSIGNAL);
}

}  // namespace muster::agent
