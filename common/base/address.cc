#include "common/base/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace muster {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const absl::Status error = absl::InvalidArgumentError(absl::StrCat(
      "'", Printable(text),
      "' is not an address; write HOST:PORT, like head.example.org:",
      kDefaultPort));
  Address address;
  std::string_view host = absl::StripAsciiWhitespace(text);
  if (const size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    if (!absl::SimpleAtoi(host.substr(colon + 1), &address.port) ||
        address.port < 0 || address.port > 65535)
      return error;
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) ||
           absl::StrContains(bracketed ? ":.%" : ".-_", c);
  };
  if (host.empty() || !std::ranges::all_of(host, allowed)) return error;
  address.host = absl::AsciiStrToLower(host);
  return address;
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

absl::StatusOr<std::vector<Address>> ParseAddresses(std::string_view text) {
  constexpr size_t kMostAddresses = 8;
  std::vector<Address> addresses;
  for (const std::string_view one : absl::StrSplit(text, ',')) {
    if (addresses.size() == kMostAddresses)
      return absl::InvalidArgumentError(
          absl::StrCat("give at most ", kMostAddresses, " addresses"));
    ASSIGN_OR_RETURN(addresses.emplace_back(), Address::Parse(one));
  }
  return addresses;
}

std::string FormatAddresses(const std::vector<Address>& addresses) {
  std::string text;
  for (const Address& address : addresses)
    absl::StrAppend(&text, text.empty() ? "" : ",", address.ToString());
  return text;
}

bool IsPortFree(int port) {
  const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;  // As servers do, so that closed connections do not count.
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  sockaddr_in any = {};
  any.sin_family = AF_INET;
  any.sin_port = htons(port);
  return bind(probe.get(), reinterpret_cast<sockaddr*>(&any), sizeof(any)) == 0;
}

bool IsListening(int port) {
  const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in server = {};
  server.sin_family = AF_INET;
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  server.sin_port = htons(port);
  return connect(probe.get(), reinterpret_cast<sockaddr*>(&server),
                 sizeof(server)) == 0;
}

bool IsOwnAddress(const std::string& host) {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found,
                                                               freeaddrinfo);
  const UniqueFd probe(
      socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return bind(probe.get(), address->ai_addr, address->ai_addrlen) == 0;
}

std::string LoopbackOfNode(int node_rank) {
  return absl::StrCat("127.0.", node_rank / 250, ".", 1 + (node_rank % 250));
}

std::string HostOfNode(const std::string& name, const Address& address,
                       int node_rank) {
  if (address.IsLoopback()) return LoopbackOfNode(node_rank);
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, nullptr, &found) != 0)
    return address.host;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text = {};
    getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(),
                nullptr, 0, NI_NUMERICHOST);
    if (address.host == text.data()) return name;
  }
  return address.host;
}

void KeepLoopbackFromProxy(std::map<std::string, std::string>& variables) {
  // Clients prefer the lower case, so a script's own value wins in either.
  if (!variables.contains("no_proxy")) variables.try_emplace("NO_PROXY");
  for (const char* name : {"no_proxy", "NO_PROXY"}) {
    const auto list = variables.find(name);
    if (list != variables.end() && list->second != "*" &&
        !absl::StrContains("," + list->second + ",", ",127.0.0.1,"))
      list->second += list->second.empty() ? "127.0.0.1" : ",127.0.0.1";
  }
}

}  // namespace muster
