#include "trainer/collectives/peer_watch.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <exception>
#include <string>
#include <utility>

namespace muster::trainer {
namespace {

constexpr char kHostKey[] = "watch/host";
constexpr char kPortKey[] = "watch/port";
constexpr char kGoodbye = '.';
// So that the dead rank's status, and not ours, is the first that is seen.
constexpr int kPauseAfterDeathMs = 500;

// A machine that loses power closes nothing. This finds it gone within 15 s.
// Its kernel answers, so a rank that is only slow or paused is not taken for
// it.
void KeepAlive(const Socket& socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.fd(), level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 3);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

}  // namespace

PeerWatch::PeerWatch(const Launch& launch, const RendezvousStore& store,
                     std::chrono::milliseconds timeout,
                     std::function<void(int rank)> on_death)
    : sockets_(launch.world_size) {
  const Deadline deadline = std::chrono::steady_clock::now() + timeout;
  if (launch.rank == 0) {
    const Socket listener = Socket::Listen(launch.master_address, 0);
    store.set(kHostKey, AddressTowards(launch.master_address));
    store.set(kPortKey, std::to_string(listener.LocalPort()));
    AcceptHigherRanks(listener, 0, deadline, sockets_);
  } else {
    sockets_[0] = ConnectAs(launch.rank, store.get(kHostKey),
                            std::stoi(store.get(kPortKey)), deadline);
  }
  for (const Socket& socket : sockets_) KeepAlive(socket);
  stop_event_ = eventfd(0, EFD_CLOEXEC);
  thread_ = std::thread(&PeerWatch::Watch, this, std::move(on_death));
}

PeerWatch::~PeerWatch() {
  eventfd_write(stop_event_, 1);
  thread_.join();
  close(stop_event_);
  for (Socket& socket : sockets_) {
    if (std::uncaught_exceptions() > 0) {
      socket.Release();
    } else {
      send(socket.fd(), &kGoodbye, 1, MSG_NOSIGNAL);
    }
  }
}

void PeerWatch::Watch(const std::function<void(int rank)>& on_death) {
  std::vector<pollfd> watched;
  watched.reserve(sockets_.size() + 1);
  for (const Socket& socket : sockets_)
    watched.push_back({socket.fd(), POLLIN, 0});
  pollfd& stop = watched.emplace_back(stop_event_, POLLIN, 0);
  while (stop.revents == 0) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    for (int rank = 0; rank < std::ssize(sockets_); ++rank) {
      if (watched[rank].revents == 0) continue;
      if (char word = 0;
          recv(std::exchange(watched[rank].fd, -1), &word, 1, 0) == 1)
        continue;
      if (poll(&stop, 1, kPauseAfterDeathMs) <= 0) on_death(rank);
      return;
    }
  }
}

}  // namespace muster::trainer
