// How ranks find each other and connect.

#ifndef MUSTER_TRAINER_COLLECTIVES_RENDEZVOUS_H_
#define MUSTER_TRAINER_COLLECTIVES_RENDEZVOUS_H_

#include <functional>
#include <string>
#include <vector>

#include "trainer/collectives/socket.h"

namespace muster::trainer {

// Where the ranks leave their addresses. `get` waits for the key.
struct RendezvousStore {
  std::function<void(const std::string& key, const std::string& value)> set;
  std::function<std::string(const std::string& key)> get;
};

// Connects to a lower rank, and says which this one is.
Socket ConnectAs(int rank, const std::string& host, int port,
                 Deadline deadline);

// Fills `sockets`, which are by rank, for all the ranks above this one.
void AcceptHigherRanks(const Socket& listener, int rank, Deadline deadline,
                       std::vector<Socket>& sockets);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_RENDEZVOUS_H_
