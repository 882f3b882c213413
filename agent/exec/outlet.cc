#include "agent/exec/outlet.h"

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

absl::Status OpenTerminal(const winsize& size, Outlet& outlet,
                          GuestRequest& guest) {
  outlet.kind = Outlet::Kind::kTerminal;
  outlet.output = UniqueFd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name = {};
  const int master = outlet.output.get();
  if (master < 0 || unlockpt(master) != 0 ||
      ptsname_r(master, name.data(), name.size()) != 0)
    return ErrnoError("make", "a terminal");
  outlet.input = Duplicate(outlet.output);
  outlet.Resize(size);
  ASSIGN_OR_RETURN(guest.input, muster::Open(name.data(), O_RDWR | O_NOCTTY));
  guest.output = Duplicate(guest.input);
  guest.error = Duplicate(guest.input);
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

Outlet NeverBlocking(Outlet outlet) {
  for (const UniqueFd* fd : {&outlet.input, &outlet.output, &outlet.error})
    fcntl(fd->get(), F_SETFL, O_NONBLOCK);
  return outlet;
}

}  // namespace

absl::StatusOr<Outlet> Outlet::OpenPort(int port, std::string_view node) {
  Outlet outlet = {.kind = Kind::kPort};
  for (const char* host : {"127.0.0.1", "::1"}) {
    if (!outlet.output.valid()) outlet.output = ConnectToPort(host, port);
  }
  if (!outlet.output.valid())
    return absl::UnavailableError(
        absl::StrCat("nothing listens on port ", port, " of ", node,
                     " yet; the job's log may say which port it took"));
  outlet.input = Duplicate(outlet.output);
  return NeverBlocking(std::move(outlet));
}

absl::StatusOr<Outlet> Outlet::Start(const TaskDirectory& directory,
                                     GuestRequest guest,
                                     const std::optional<winsize>& terminal) {
  Outlet outlet;
  RETURN_IF_ERROR(terminal ? OpenTerminal(*terminal, outlet, guest)
                           : OpenPipes(outlet, guest));
  ASSIGN_OR_RETURN(outlet.supervisor, RequestGuest(directory, guest));
  return NeverBlocking(std::move(outlet));
}

void Outlet::CloseInput() {
  if (kind == Kind::kPort) shutdown(input.get(), SHUT_WR);
  if (kind == Kind::kTerminal)
    std::ignore = write(input.get(), "\x04", 1);  // Ctrl-D.
  input.Close();
}

void Outlet::Resize(const winsize& size) const {
  if (kind == Kind::kTerminal) ioctl(input.get(), TIOCSWINSZ, &size);
}

}  // namespace muster::agent
