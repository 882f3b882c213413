#include "agent/discovery/network.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

struct InterfaceAddress {
  std::string interface;
  std::string address;
};

// Empty if it is not of the internet.
std::string TextOf(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text = {};
  if (address != nullptr)
    getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(),
                nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

bool IsLoopbackAddress(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

std::unique_ptr<addrinfo, void (*)(addrinfo*)> Resolve(
    const std::string& host) {
  const addrinfo hints = {.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  return {getaddrinfo(host.c_str(), "9", &hints, &first) == 0 ? first : nullptr,
          freeaddrinfo};
}

// IPv4 before IPv6.
std::vector<InterfaceAddress> OwnAddresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  std::vector<InterfaceAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr;
         entry = entry->ifa_next) {
      const std::string text = TextOf(entry->ifa_addr);
      // One with a scope means nothing to other machines.
      if (!text.empty() && entry->ifa_addr->sa_family == family &&
          !absl::StrContains(text, '%'))
        addresses.push_back({entry->ifa_name, text});
    }
  }
  freeifaddrs(first);
  return addresses;
}

std::string InterfaceOfDefaultRoute() {
  const std::string table = ReadFile("/proc/net/route", 16 * kMiB).value_or("");
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, '\t');
    // The name, the destination, and in the eighth place its mask.
    if (fields.size() > 7 && fields[7] == "00000000" && fields[0] != "*")
      return std::string(fields[0]);
  }
  return "";
}

}  // namespace

std::string AddressTowards(const Address& scheduler) {
  if (scheduler.IsLoopback()) return "127.0.0.1";
  const auto peer = Resolve(scheduler.host);
  if (peer == nullptr) return HostName();
  // Connecting a datagram socket sends nothing, but chooses the route.
  const UniqueFd probe(socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage = {};
  auto* own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  if (connect(probe.get(), peer->ai_addr, peer->ai_addrlen) != 0 ||
      getsockname(probe.get(), own, &length) != 0)
    return HostName();
  // Debian resolves a machine's own name to loopback, which no peer can reach.
  return IsLoopbackAddress(TextOf(own)) ? HostName() : TextOf(own);
}

absl::StatusOr<std::string> AddressOfInterface(const std::string& name) {
  for (const InterfaceAddress& own : OwnAddresses()) {
    if (own.interface == name) return own.address;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--interface: this machine has no interface ", name,
                   " with an address; `ip address` lists them"));
}

std::string InterfaceOf(const std::string& host) {
  if (Address{.host = host}.IsLoopback()) return "lo";
  std::vector<InterfaceAddress> own = OwnAddresses();
  std::erase_if(own, [](const InterfaceAddress& each) {
    return IsLoopbackAddress(each.address);
  });
  const auto resolved = Resolve(host);
  for (const addrinfo* entry = resolved.get(); entry != nullptr;
       entry = entry->ai_next) {
    const auto found = std::ranges::find(own, TextOf(entry->ai_addr),
                                         &InterfaceAddress::address);
    if (found != own.end()) return found->interface;
  }
  // The name means loopback here, or a router translates the address.
  std::string routed = InterfaceOfDefaultRoute();
  return routed.empty() && !own.empty() ? own.front().interface : routed;
}

}  // namespace muster::agent
