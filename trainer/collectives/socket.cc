#include "trainer/collectives/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <thread>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

[[noreturn]] void ThrowErrno(const std::string& action) {
  throw std::runtime_error(
      Concat("cannot ", action, ": ", std::strerror(errno)));
}

// A null host is every address of the family.
Addresses Resolve(const char* host, int port, int family = AF_UNSPEC) {
  addrinfo hints = {};
  hints.ai_family = family;
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_PASSIVE;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host, std::to_string(port).c_str(), &hints, &found);
      error != 0) {
    throw std::runtime_error(
        Concat("cannot resolve '", host == nullptr ? "*" : host,
               "': ", gai_strerror(error), "; check MASTER_ADDR"));
  }
  return {found, freeaddrinfo};
}

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

// The host and the port, as numbers.
std::pair<std::string, std::string> LocalAddress(int fd) {
  sockaddr_storage address = {};
  socklen_t length = sizeof(address);
  std::array<char, NI_MAXHOST> host = {};
  std::array<char, NI_MAXSERV> port = {};
  if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &length) != 0 ||
      getnameinfo(reinterpret_cast<sockaddr*>(&address), length, host.data(),
                  host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    ThrowErrno("read a socket's address");
  }
  return {host.data(), port.data()};
}

// How long poll may wait.
int MillisecondsUntil(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(
      deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

}  // namespace

Socket::Socket(int fd) : fd_(fd) {
  if (fd_ < 0) ThrowErrno("open a socket");
  const int on = 1;
  setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
}

Socket::~Socket() {
  if (fd_ >= 0) close(fd_);
}

Socket Socket::Listen(const std::string& master_address, int port) {
  Addresses address = Resolve(master_address.c_str(), port);
  if (!IsLoopback(master_address))
    address = Resolve(nullptr, port, address->ai_family);
  Socket listener(socket(address->ai_family, SOCK_STREAM | kSocketFlags, 0));
  if (bind(listener.fd_, address->ai_addr, address->ai_addrlen) != 0 ||
      listen(listener.fd_, SOMAXCONN) != 0)
    ThrowErrno(Concat("listen on port ", port));
  return listener;
}

Socket Socket::Connect(const std::string& host, int port, Deadline deadline) {
  const Addresses addresses = Resolve(host.c_str(), port);
  for (int error = 0;;
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    for (const addrinfo* address = addresses.get(); address != nullptr;
         address = address->ai_next) {
      const int fd = socket(address->ai_family, SOCK_STREAM | kSocketFlags, 0);
      if (fd < 0) continue;
      Socket peer(fd);
      error = connect(peer.fd_, address->ai_addr, address->ai_addrlen) == 0
                  ? 0
                  : errno;
      socklen_t length = sizeof(error);
      if (error == EINPROGRESS && peer.Await(POLLOUT, deadline))
        getsockopt(peer.fd_, SOL_SOCKET, SO_ERROR, &error, &length);
      if (error == 0) return peer;
    }
    if (MillisecondsUntil(deadline) > 0) continue;
    throw std::runtime_error(
        Concat("cannot reach the rank at ", host, " port ", port, ": ",
               std::strerror(error == EINPROGRESS ? ETIMEDOUT : error),
               "; check that it started, and that no firewall stands between "
               "the nodes"));
  }
}

Socket Socket::Accept(Deadline deadline) const {
  if (!Await(POLLIN, deadline))
    throw std::runtime_error(
        "not every rank connected in time; check that all started, and that no "
        "firewall stands between the nodes");
  return Socket(accept4(fd_, nullptr, nullptr, kSocketFlags));
}

void Socket::SendLine(const std::string& line) const {
  const std::string bytes = line + "\n";
  if (send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes))
    ThrowErrno("greet a rank");
}

std::string Socket::ReceiveLine(Deadline deadline) const {
  std::string line;
  // A byte at a time, so that what follows the line stays in the socket.
  for (char byte = 0; line.size() < 256 && Await(POLLIN, deadline) &&
                      recv(fd_, &byte, 1, 0) == 1;
       line += byte) {
    if (byte == '\n') return line;
  }
  throw std::runtime_error("a rank left while the ranks were connecting");
}

int Socket::LocalPort() const { return std::stoi(LocalAddress(fd_).second); }

bool Socket::Await(int16_t events, Deadline deadline) const {
  pollfd watched = {fd_, events, 0};
  while (poll(&watched, 1, MillisecondsUntil(deadline)) < 0) {
    if (errno != EINTR) ThrowErrno("wait for a rank");
  }
  return watched.revents != 0;
}

std::string AddressTowards(const std::string& master_address) {
  // Connecting a datagram socket sends nothing, but chooses the route.
  const Addresses master = Resolve(master_address.c_str(), 9);
  const Socket probe(socket(master->ai_family, SOCK_DGRAM | kSocketFlags, 0));
  if (connect(probe.fd_, master->ai_addr, master->ai_addrlen) != 0)
    ThrowErrno("find a route to " + master_address);
  const std::string own = LocalAddress(probe.fd_).first;
  // On the master's own node its name may stand for loopback.
  return IsLoopback(own) ? master_address : own;
}

}  // namespace muster::trainer
