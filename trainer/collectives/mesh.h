#ifndef MUSTER_TRAINER_COLLECTIVES_MESH_H_
#define MUSTER_TRAINER_COLLECTIVES_MESH_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "trainer/collectives/link.h"
#include "trainer/collectives/rendezvous.h"
#include "trainer/launch.h"

namespace muster::trainer {

// Collectives over a link from every rank to every other. All ranks must make
// the same calls in the same order, one thread at a time. A call throws when a
// peer has died, or has been silent for the timeout.
class Mesh {
 public:
  Mesh(const Launch& launch, const RendezvousStore& store,
       std::chrono::milliseconds timeout);

  // Every element is added up in the order of rank. So all ranks get the same
  // bits, however the values were cut into calls. For float, double and
  // int64_t.
  template <typename Value>
  void AllReduceSum(std::span<Value> values);

  void Broadcast(std::span<std::byte> bytes, int root);

  // "shared memory", "TCP", both, or "" for a lone rank.
  std::string Transports() const;
  bool UsesTcp() const { return HasLink(/*shared=*/false); }

 private:
  struct Transfer {
    bool IsDone() const { return send.empty() && receive.empty(); }

    std::span<const std::byte> send;
    std::span<std::byte> receive;
  };

  bool HasLink(bool shared) const;
  // Carries out one transfer with each peer, all at once.
  void Exchange(std::vector<Transfer> transfers);
  // Returns whether any byte moved.
  bool Advance(std::vector<Transfer>& transfers);
  void Sleep(std::vector<Transfer>& transfers);

  int rank_;
  int size_;
  std::chrono::milliseconds timeout_;
  std::vector<std::unique_ptr<Link>> links_;  // By rank; our own is null.
  std::vector<std::byte> scratch_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_MESH_H_
