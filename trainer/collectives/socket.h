// The TCP plumbing of the CPU collectives. Failures are std::runtime_error.

#ifndef MUSTER_TRAINER_COLLECTIVES_SOCKET_H_
#define MUSTER_TRAINER_COLLECTIVES_SOCKET_H_

#include <chrono>
#include <string>
#include <utility>

namespace muster::trainer {

using Deadline = std::chrono::steady_clock::time_point;

// Owns a socket that never blocks; the methods wait with poll.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  // Listens on loopback alone if that is where the master is, and otherwise on
  // every address. Port 0 is any free one.
  static Socket Listen(const std::string& master_address, int port);
  // Tries until the peer listens.
  static Socket Connect(const std::string& host, int port, Deadline deadline);
  Socket Accept(Deadline deadline) const;

  // For the few short messages that set a link up.
  void SendLine(const std::string& line) const;
  std::string ReceiveLine(Deadline deadline) const;

  int fd() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }
  int LocalPort() const;

 private:
  explicit Socket(int fd);

  bool Await(int16_t events, Deadline deadline) const;

  int fd_ = -1;

  friend std::string AddressTowards(const std::string& master_address);
};

// Where the other ranks can reach this one.
std::string AddressTowards(const std::string& master_address);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_SOCKET_H_
