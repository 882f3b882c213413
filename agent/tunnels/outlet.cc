#include "agent/tunnels/outlet.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/supervisor/guest_protocol.h"
#include "agent/tasks/task_runner.h"
#include "common/base/status.h"

namespace muster::agent {
namespace {

UniqueFd Duplicate(const UniqueFd& fd) {
  return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0));
}

UniqueFd ConnectTo(const char* host, int port) {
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

absl::Status OpenPort(const NodeContext& node, int port, Outlet& outlet) {
  for (const char* host : {"127.0.0.1", "::1"}) {
    if (!outlet.output.valid()) outlet.output = ConnectTo(host, port);
  }
  if (!outlet.output.valid())
    return absl::UnavailableError(
        absl::StrCat("nothing listens on port ", port, " of ", node.name,
                     " yet; the job's log may say which port it took"));
  outlet.kind = Outlet::Kind::kPort;
  outlet.input = Duplicate(outlet.output);
  return absl::OkStatus();
}

absl::Status OpenTerminal(const api::TunnelTarget& target, Outlet& outlet,
                          GuestRequest& guest) {
  outlet.kind = Outlet::Kind::kTerminal;
  outlet.output = UniqueFd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name = {};
  const int master = outlet.output.get();
  if (master < 0 || unlockpt(master) != 0 ||
      ptsname_r(master, name.data(), name.size()) != 0)
    return ErrnoError("make", "a terminal");
  outlet.input = Duplicate(outlet.output);
  outlet.Resize(target.terminal());
  ASSIGN_OR_RETURN(guest.input, muster::Open(name.data(), O_RDWR | O_NOCTTY));
  guest.output = Duplicate(guest.input);
  guest.error = Duplicate(guest.input);
  guest.terminal_type =
      target.terminal_type().empty() ? "xterm" : target.terminal_type();
  return absl::OkStatus();
}

absl::Status OpenPipes(Outlet& outlet, GuestRequest& guest) {
  for (const auto& [reader, writer] : {std::pair(&guest.input, &outlet.input),
                                       {&outlet.output, &guest.output},
                                       {&outlet.error, &guest.error}}) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
    *reader = UniqueFd(ends[0]);
    *writer = UniqueFd(ends[1]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Outlet> Outlet::Open(const NodeContext& node,
                                    const wire::TunnelOrder& order) {
  const api::TunnelTarget& target = order.target();
  Outlet outlet;
  if (target.port() != 0) {
    RETURN_IF_ERROR(OpenPort(node, target.port(), outlet));
  } else {
    GuestRequest guest = {
        .command = {target.command().begin(), target.command().end()}};
    RETURN_IF_ERROR(target.has_terminal() ? OpenTerminal(target, outlet, guest)
                                          : OpenPipes(outlet, guest));
    ASSIGN_OR_RETURN(outlet.supervisor,
                     RequestGuest(DirectoryOf(node, order.task()), guest));
  }
  for (const UniqueFd* fd : {&outlet.input, &outlet.output, &outlet.error})
    fcntl(fd->get(), F_SETFL, O_NONBLOCK);
  return outlet;
}

void Outlet::CloseInput() {
  if (kind == Kind::kPort) shutdown(input.get(), SHUT_WR);
  if (kind == Kind::kTerminal)
    std::ignore = write(input.get(), "\x04", 1);  // Ctrl-D.
  input.Close();
}

void Outlet::Resize(const api::TerminalSize& size) const {
  winsize window = {};
  window.ws_row = size.rows();
  window.ws_col = size.columns();
  if (kind == Kind::kTerminal) ioctl(input.get(), TIOCSWINSZ, &window);
}

}  // namespace muster::agent
