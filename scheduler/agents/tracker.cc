#include "scheduler/agents/tracker.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string_view>
#include <utility>

#include "absl/random/random.h"
#include "absl/synchronization/mutex.h"
#include "common/base/address.h"
#include "common/tls/signing.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {
namespace {

// Each link delays the next a little, so then another chain begins.
constexpr ptrdiff_t kLongestChain = 32;
constexpr int kMostFromChain = 2;
constexpr int kMostSources = 4;
constexpr size_t kRememberedChains = 1024;
constexpr size_t kRememberedGrants = 65536;

}  // namespace

void Tracker::Connect(StreamId stream, const wire::Hello& hello) {
  const absl::MutexLock lock(mutex_);
  names_[stream] = hello.node();
  peers_[hello.node()] = {stream, hello.address(), hello.peer(),
                          hello.environments_directory()};
}

void Tracker::Disconnect(StreamId stream) {
  const absl::MutexLock lock(mutex_);
  const auto name = names_.extract(stream);
  if (!name) return;
  if (const auto peer = peers_.find(name.mapped());
      peer != peers_.end() && peer->second.stream == stream)
    peers_.erase(peer);
}

void Tracker::NoteCached(StreamId stream, const wire::Health& health) {
  const absl::MutexLock lock(mutex_);
  if (names_.contains(stream) && peers_.contains(names_[stream]))
    peers_[names_[stream]].cached = {health.cached_inputs().begin(),
                                     health.cached_inputs().end()};
}

wire::FindPeersResponse Tracker::FindPeers(const std::string& node,
                                           const std::string& folder) {
  const absl::MutexLock lock(mutex_);
  wire::FindPeersResponse response;
  std::set<std::string_view> named = {node};
  const auto add = [&](const std::string& name,
                       int limit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto peer = peers_.find(name);
    if (response.sources_size() >= limit || peer == peers_.end() ||
        peer->second.endpoint.port() == 0 || !named.insert(peer->first).second)
      return;
    const wire::PeerEndpoint& endpoint = peer->second.endpoint;
    wire::FindPeersResponse::Source& source = *response.add_sources();
    source.set_node(name);
    source.set_address(Address{peer->second.host, endpoint.port()}.ToString());
    source.set_certificate(endpoint.certificate());
    source.set_ticket(Hmac(endpoint.ticket_key(), folder));
  };
  if (chains_.size() >= kRememberedChains && !chains_.contains(folder))
    chains_.erase(chains_.begin());
  // A node keeps its place, so no two ever wait for each other.
  std::vector<std::string>& chain = chains_[folder];
  const ptrdiff_t place = std::ranges::find(chain, node) - chain.begin();
  if (place == std::ssize(chain)) chain.push_back(node);
  for (ptrdiff_t before = place - 1; before >= place - (place % kLongestChain);
       --before)
    add(chain[before], kMostFromChain);
  std::vector<const std::string*> holders;
  for (const auto& [name, peer] : peers_) {
    if (peer.cached.contains(folder)) holders.push_back(&name);
  }
  std::shuffle(holders.begin(), holders.end(), absl::BitGen());
  for (const std::string* name : holders) add(*name, kMostSources);
  return response;
}

bool Tracker::HasTwin(const std::string& node) const {
  const absl::MutexLock lock(mutex_);
  const auto own = peers_.find(node);
  return own != peers_.end() &&
         std::ranges::any_of(peers_, [&](const auto& other) {
           return other.first != node && other.second.environments_directory ==
                                             own->second.environments_directory;
         });
}

void Tracker::Grant(JobId job, const std::string& folder) {
  const absl::MutexLock lock(mutex_);
  grants_.emplace(job, folder);
  if (grants_.size() > kRememberedGrants) grants_.erase(grants_.begin());
}

bool Tracker::IsGranted(JobId job, const std::string& folder) const {
  const absl::MutexLock lock(mutex_);
  return grants_.contains({job, folder});
}

void Tracker::SetNextInLine(std::set<std::pair<JobId, std::string>> places) {
  const absl::MutexLock lock(mutex_);
  next_in_line_ = std::move(places);
}

bool Tracker::IsNextInLine(JobId job, const std::string& node) const {
  const absl::MutexLock lock(mutex_);
  return next_in_line_.contains({job, node});
}

}  // namespace muster::scheduler
