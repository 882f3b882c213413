#include "trainer/collectives/rendezvous.h"

#include <algorithm>
#include <stdexcept>

#include "trainer/text.h"

namespace muster::trainer {
namespace {

std::string HandshakeLine(int rank) {
  return Concat("muster-train rank ", rank);
}

// A connection from a higher rank, which says which it is.
void AcceptPeer(const Socket& listener, int rank, Deadline deadline,
                std::vector<Socket>& sockets) {
  while (true) {
    Socket socket = listener.Accept(deadline);
    std::string handshake;
    try {
      handshake = socket.ReceiveLine(std::min(
          deadline,
          std::chrono::steady_clock::now() + std::chrono::seconds(10)));
    } catch (const std::runtime_error&) {
      continue;  // A port scanner, say.
    }
    for (int peer = rank + 1; peer < std::ssize(sockets); ++peer) {
      if (handshake != HandshakeLine(peer)) continue;
      sockets[peer] = std::move(socket);
      return;
    }
  }
}

}  // namespace

Socket ConnectAs(int rank, const std::string& host, int port,
                 Deadline deadline) {
  Socket socket = Socket::Connect(host, port, deadline);
  socket.SendLine(HandshakeLine(rank));
  return socket;
}

void AcceptHigherRanks(const Socket& listener, int rank, Deadline deadline,
                       std::vector<Socket>& sockets) {
  for (int peer = rank + 1; peer < std::ssize(sockets); ++peer)
    AcceptPeer(listener, rank, deadline, sockets);
}

}  // namespace muster::trainer
