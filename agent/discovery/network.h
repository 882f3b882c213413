// Where other nodes reach this one.

#ifndef MUSTER_AGENT_DISCOVERY_NETWORK_H_
#define MUSTER_AGENT_DISCOVERY_NETWORK_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/base/address.h"

namespace muster::agent {

// This machine's address on the way to the scheduler, where other nodes are
// likeliest to reach it too.
std::string AddressTowards(const Address& scheduler);

// The first of a network interface's addresses, IPv4 before IPv6.
absl::StatusOr<std::string> AddressOfInterface(const std::string& name);

// The interface at which others reach this machine by that name or address.
// Empty if that cannot be told.
std::string InterfaceOf(const std::string& host);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_DISCOVERY_NETWORK_H_
