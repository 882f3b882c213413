#ifndef MUSTER_AGENT_TRANSFER_PEER_SERVER_H_
#define MUSTER_AGENT_TRANSFER_PEER_SERVER_H_

#include "absl/status/statusor.h"
#include "agent/transfer/offers.h"
#include "common/base/address.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// The name in every peer's certificate, which itself tells them apart.
inline constexpr char kPeerName[] = "peer.muster.invalid";

// Serves PeerService for as long as the process lasts, and so must `offers`.
// Port 0 is any that is free.
absl::StatusOr<v1::PeerEndpoint> ServePeers(const Address& address,
                                            Offers& offers);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_PEER_SERVER_H_
