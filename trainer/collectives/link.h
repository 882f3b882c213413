#ifndef MUSTER_TRAINER_COLLECTIVES_LINK_H_
#define MUSTER_TRAINER_COLLECTIVES_LINK_H_

#include <poll.h>

#include <cstddef>
#include <memory>
#include <span>

#include "trainer/collectives/socket.h"

namespace muster::trainer {

// An ordered stream of bytes in each direction between two ranks. No call
// blocks, so that one thread can serve all of a rank's links with one poll.
class Link {
 public:
  virtual ~Link() = default;

  // Each moves what it can, perhaps nothing, and returns how much. They throw
  // if nothing will ever move again, because the peer is gone.
  virtual size_t Send(std::span<const std::byte> bytes) = 0;
  virtual size_t Receive(std::span<std::byte> bytes) = 0;

  // What to poll for. Try once more between this and the poll.
  virtual pollfd PrepareToWait(bool sending, bool receiving) = 0;

  virtual bool SharesMemory() const = 0;
};

// Both ranks call this on their end of the socket. Those of one node get rings
// in shared memory if they can; others get TCP.
std::unique_ptr<Link> MakeLink(Socket socket, int rank, int peer,
                               bool same_node, Deadline deadline);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_LINK_H_
