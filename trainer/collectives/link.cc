#include "trainer/collectives/link.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

constexpr size_t kRingBytes = size_t{512} << 10;
constexpr size_t kCacheLine = 64;

[[noreturn]] void ThrowPeerGone(int peer) {
  throw std::runtime_error(Concat("lost the connection to rank ", peer,
                                  "; its own log says why it ended"));
}

bool WouldBlock(ssize_t result) {
  return result < 0 && (errno == EAGAIN || errno == EINTR);
}

class TcpLink final : public Link {
 public:
  TcpLink(Socket socket, int peer) : socket_(std::move(socket)), peer_(peer) {}

  size_t Send(std::span<const std::byte> bytes) override {
    return Moved(send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }
  size_t Receive(std::span<std::byte> bytes) override {
    return Moved(recv(socket_.fd(), bytes.data(), bytes.size(), 0));
  }
  pollfd PrepareToWait(bool sending, bool receiving) override {
    return {socket_.fd(),
            static_cast<int16_t>((sending ? POLLOUT : 0) |
                                 (receiving ? POLLIN : 0)),
            0};
  }
  bool SharesMemory() const override { return false; }

 private:
  size_t Moved(ssize_t result) const {
    if (WouldBlock(result)) return 0;
    if (result <= 0) ThrowPeerGone(peer_);
    return result;
  }

  Socket socket_;
  int peer_;
};

// What one rank writes and the other reads. Fresh shared memory is all zeros,
// which is the empty state.
struct Ring {
  alignas(kCacheLine) std::atomic<uint64_t> written;
  alignas(kCacheLine) std::atomic<uint64_t> read;
  alignas(
      kCacheLine) std::atomic<bool> writer_sleeps;  // In poll, for either ring.
  alignas(kCacheLine) std::array<std::byte, kRingBytes> bytes;
};
using Rings = std::array<Ring, 2>;

struct Unmap {
  void operator()(Rings* rings) const { munmap(rings, sizeof(Rings)); }
};
using SharedRings = std::unique_ptr<Rings, Unmap>;

// Null if it cannot be had.
SharedRings MapRings(const std::string& name, bool create) {
  const int fd =
      shm_open(name.c_str(), O_RDWR | (create ? O_CREAT | O_EXCL : 0), 0600);
  if (fd < 0) return nullptr;
  // Allocated now, since touching a page of a full /dev/shm would be SIGBUS.
  const bool sized = !create || posix_fallocate(fd, 0, sizeof(Rings)) == 0;
  void* memory = sized ? mmap(nullptr, sizeof(Rings), PROT_READ | PROT_WRITE,
                              MAP_SHARED, fd, 0)
                       : MAP_FAILED;
  close(fd);
  return SharedRings(memory == MAP_FAILED ? nullptr
                                          : static_cast<Rings*>(memory));
}

// The socket carries no data. A byte on it wakes a sleeping peer, and its end
// tells that the peer has died.
class SharedMemoryLink final : public Link {
 public:
  SharedMemoryLink(Socket socket, int peer, SharedRings rings, bool first)
      : socket_(std::move(socket)),
        peer_(peer),
        rings_(std::move(rings)),
        out_((*rings_)[first ? 0 : 1]),
        in_((*rings_)[first ? 1 : 0]) {}

  size_t Send(std::span<const std::byte> bytes) override {
    const uint64_t written = out_.written;
    const size_t at = written % kRingBytes;
    const size_t count = std::min(
        {bytes.size(), kRingBytes - (written - out_.read), kRingBytes - at});
    std::memcpy(&out_.bytes[at], bytes.data(), count);
    return Publish(out_.written, count);
  }

  size_t Receive(std::span<std::byte> bytes) override {
    const uint64_t read = in_.read;
    const size_t at = read % kRingBytes;
    const size_t count =
        std::min({bytes.size(), in_.written - read, kRingBytes - at});
    std::memcpy(bytes.data(), &in_.bytes[at], count);
    return Publish(in_.read, count);
  }

  pollfd PrepareToWait(bool /*sending*/, bool /*receiving*/) override {
    std::array<char, 64> old_calls;
    const ssize_t result =
        recv(socket_.fd(), old_calls.data(), old_calls.size(), 0);
    if (result <= 0 && !WouldBlock(result)) peer_gone_ = true;
    out_.writer_sleeps = true;
    return {socket_.fd(), POLLIN, 0};
  }

  bool SharesMemory() const override { return true; }

 private:
  size_t Publish(std::atomic<uint64_t>& position, size_t count) {
    // What a peer wrote before it left is still good.
    if (count == 0 && peer_gone_) ThrowPeerGone(peer_);
    if (count == 0) return 0;
    position += count;
    // In sequential order, either we see the flag or the peer sees the
    // position.
    if (in_.writer_sleeps && in_.writer_sleeps.exchange(false))
      send(socket_.fd(), "", 1, MSG_NOSIGNAL);
    return count;
  }

  Socket socket_;
  int peer_;
  SharedRings rings_;
  Ring& out_;
  Ring& in_;
  bool peer_gone_ = false;
};

// The name lives only until the peer has answered, so a crash leaks nothing.
SharedRings OfferRings(const Socket& socket, Deadline deadline) {
  const std::string name =
      Concat("/muster-train-", getpid(), "-", std::random_device()());
  const std::unique_ptr<const char, int (*)(const char*)> unlink_name(
      name.c_str(), shm_unlink);
  SharedRings rings = MapRings(name, /*create=*/true);
  socket.SendLine(rings == nullptr ? "" : name);
  return socket.ReceiveLine(deadline) == "mapped" ? std::move(rings) : nullptr;
}

SharedRings TakeRings(const Socket& socket, Deadline deadline) {
  const std::string name = socket.ReceiveLine(deadline);
  SharedRings rings = name.starts_with("/muster-train-")
                          ? MapRings(name, /*create=*/false)
                          : nullptr;
  socket.SendLine(rings == nullptr ? "" : "mapped");
  return rings;
}

}  // namespace

std::unique_ptr<Link> MakeLink(Socket socket, int rank, int peer,
                               bool same_node, Deadline deadline) {
  SharedRings rings;
  if (same_node)
    rings = rank < peer ? OfferRings(socket, deadline)
                        : TakeRings(socket, deadline);
  if (rings == nullptr)
    return std::make_unique<TcpLink>(std::move(socket), peer);
  return std::make_unique<SharedMemoryLink>(std::move(socket), peer,
                                            std::move(rings), rank < peer);
}

}  // namespace muster::trainer
