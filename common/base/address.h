// Network addresses as people write them: HOST:PORT.

#ifndef MUSTER_COMMON_BASE_ADDRESS_H_
#define MUSTER_COMMON_BASE_ADDRESS_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace muster {

inline constexpr int kDefaultPort = 7411;

struct Address {
  // "host", "host:port", "[::1]:port".
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string ToString() const;
  // Whether it is this machine, where traffic needs no TLS.
  bool IsLoopback() const;

  std::string host;
  int port = kDefaultPort;
};

// Those of a cluster's schedulers, with commas between. Never none.
absl::StatusOr<std::vector<Address>> ParseAddresses(std::string_view text);
std::string FormatAddresses(const std::vector<Address>& addresses);

// Whether a server on this machine could listen on the TCP port now.
bool IsPortFree(int port);

// Whether a server takes connections on the port of 127.0.0.1.
bool IsListening(int port);

// Whether the host is this machine, by an address that it has.
bool IsOwnAddress(const std::string& host);

// The nodes of a local cluster share a machine, so each goes by an address of
// its loopback.
std::string LoopbackOfNode(int node_rank);
// What a job's programs call one of its nodes: its name if that resolves to its
// address, and otherwise an address.
std::string HostOfNode(const std::string& name, const Address& address,
                       int node_rank);

// Has a job's HTTP clients call its agent directly, whatever proxy they are
// given.
void KeepLoopbackFromProxy(std::map<std::string, std::string>& variables);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_ADDRESS_H_
