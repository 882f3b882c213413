#ifndef MUSTER_TRAINER_COLLECTIVES_PEER_WATCH_H_
#define MUSTER_TRAINER_COLLECTIVES_PEER_WATCH_H_

#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "trainer/collectives/rendezvous.h"
#include "trainer/launch.h"

namespace muster::trainer {

// Notices that another rank has died, which NCCL does not: its survivors wait
// in a collective until their timeout. Rank 0 holds an idle connection to each
// of the others, and passes a death on by its own.
class PeerWatch {
 public:
  // Returns once connected. `on_death` gets the dead rank, on the watch's own
  // thread, and is to end the process.
  PeerWatch(const Launch& launch, const RendezvousStore& store,
            std::chrono::milliseconds timeout,
            std::function<void(int rank)> on_death);
  PeerWatch(const PeerWatch&) = delete;
  PeerWatch& operator=(const PeerWatch&) = delete;
  // Tells the peers that this rank is done, unless an exception is under way.
  // They then hear of it when the process exits.
  ~PeerWatch();

 private:
  void Watch(const std::function<void(int rank)>& on_death);

  std::vector<Socket> sockets_;  // By rank. Only some are open.
  int stop_event_;
  std::thread thread_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_PEER_WATCH_H_
