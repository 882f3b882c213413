#include "trainer/collectives/mesh.h"

#include <algorithm>
#include <thread>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

using Clock = std::chrono::steady_clock;

// Up to this size every rank sums everything, which saves a round trip.
constexpr size_t kSmallBytes = size_t{16} << 10;
// Larger arrays go in rounds, in which each rank sums a part that fits its
// cache.
constexpr size_t kPartBytes = size_t{256} << 10;
// A peer that is about to answer is cheaper to spin for than to sleep for. With
// TCP the mesh has its own thread, and spinning takes time from the training.
constexpr std::chrono::microseconds kSpinTime(1000);
constexpr std::chrono::microseconds kSpinTimeWithTcp(50);

}  // namespace

Mesh::Mesh(const Launch& launch, const RendezvousStore& store,
           std::chrono::milliseconds timeout)
    : rank_(launch.rank),
      size_(launch.world_size),
      timeout_(timeout),
      links_(size_) {
  if (size_ == 1) return;
  const Deadline deadline = Clock::now() + timeout_;
  const Socket listener = Socket::Listen(launch.master_address, 0);
  const std::string host = AddressTowards(launch.master_address);
  store.set(Concat("mesh/", rank_),
            Concat(host, " ", listener.LocalPort(), " ", launch.node));

  std::vector<Socket> sockets(size_);
  std::vector<bool> same_node(size_);
  for (int peer = 0; peer < size_; ++peer) {
    std::string peer_host;
    int peer_port = 0;
    std::string peer_node;
    std::istringstream(store.get(Concat("mesh/", peer))) >> peer_host >>
        peer_port >> peer_node;
    same_node[peer] = peer_host == host && peer_node == launch.node;
    if (peer < rank_)
      sockets[peer] = ConnectAs(rank_, peer_host, peer_port, deadline);
  }
  AcceptHigherRanks(listener, rank_, deadline, sockets);
  // All ranks take their pairs in one order, so no two wait for each other.
  for (int peer = 0; peer < size_; ++peer) {
    if (peer != rank_)
      links_[peer] = MakeLink(std::move(sockets[peer]), rank_, peer,
                              same_node[peer], deadline);
  }
}

template <typename Value>
void Mesh::AllReduceSum(std::span<Value> values) {
  if (size_ == 1) return;
  const bool small = values.size_bytes() <= kSmallBytes;
  while (!values.empty()) {
    const std::span<Value> round = values.first(
        std::min(values.size(), size_ * kPartBytes / sizeof(Value)));
    values = values.subspan(round.size());
    const auto part_of = [&](size_t rank) {
      const size_t begin = round.size() * rank / size_;
      return small ? round
                   : round.subspan(begin,
                                   (round.size() * (rank + 1) / size_) - begin);
    };
    const std::span<Value> mine = part_of(rank_);
    scratch_.resize(std::max(scratch_.size(), size_ * mine.size_bytes()));
    const auto term_of = [&](size_t rank) {
      return std::span(
          reinterpret_cast<Value*>(scratch_.data()) + (rank * mine.size()),
          mine.size());
    };

    std::vector<Transfer> transfers(size_);
    for (int peer = 0; peer < size_; ++peer)
      transfers[peer] = {std::as_bytes(part_of(peer)),
                         std::as_writable_bytes(term_of(peer))};
    Exchange(transfers);

    const std::span<Value> sum = rank_ == 0 ? mine : term_of(0);
    for (int peer = 1; peer < size_; ++peer) {
      const std::span<Value> term = peer == rank_ ? mine : term_of(peer);
      std::ranges::transform(sum, term,
                             peer == size_ - 1 ? mine.begin() : sum.begin(),
                             std::plus());
    }
    if (small) return;
    for (int peer = 0; peer < size_; ++peer)
      transfers[peer] = {std::as_bytes(mine),
                         std::as_writable_bytes(part_of(peer))};
    Exchange(transfers);
  }
}

template void Mesh::AllReduceSum(std::span<float>);
template void Mesh::AllReduceSum(std::span<double>);
template void Mesh::AllReduceSum(std::span<int64_t>);

void Mesh::Broadcast(std::span<std::byte> bytes, int root) {
  std::vector<Transfer> transfers(size_);
  if (rank_ == root) std::ranges::fill(transfers, Transfer{.send = bytes});
  transfers.at(root) = {.receive = bytes};
  Exchange(std::move(transfers));
}

std::string Mesh::Transports() const {
  if (!HasLink(/*shared=*/true)) return UsesTcp() ? "TCP" : "";
  return UsesTcp() ? "shared memory and TCP" : "shared memory";
}

bool Mesh::HasLink(bool shared) const {
  return std::ranges::any_of(links_, [=](const std::unique_ptr<Link>& link) {
    return link != nullptr && link->SharesMemory() == shared;
  });
}

void Mesh::Exchange(std::vector<Transfer> transfers) {
  transfers[rank_] = {};
  for (Clock::time_point last_move = Clock::now();
       !std::ranges::all_of(transfers, &Transfer::IsDone);) {
    if (Advance(transfers)) {
      last_move = Clock::now();
    } else if (Clock::now() - last_move <
               (UsesTcp() ? kSpinTimeWithTcp : kSpinTime)) {
      std::this_thread::yield();
    } else {
      Sleep(transfers);
    }
  }
}

bool Mesh::Advance(std::vector<Transfer>& transfers) {
  size_t moved = 0;
  for (int peer = 0; peer < size_; ++peer) {
    Transfer& transfer = transfers[peer];
    const size_t sent =
        transfer.send.empty() ? 0 : links_[peer]->Send(transfer.send);
    const size_t received =
        transfer.receive.empty() ? 0 : links_[peer]->Receive(transfer.receive);
    transfer = {transfer.send.subspan(sent),
                transfer.receive.subspan(received)};
    moved += sent + received;
  }
  return moved > 0;
}

void Mesh::Sleep(std::vector<Transfer>& transfers) {
  std::vector<pollfd> watched;
  for (int peer = 0; peer < size_; ++peer) {
    const Transfer& transfer = transfers[peer];
    if (!transfer.IsDone())
      watched.push_back(links_[peer]->PrepareToWait(!transfer.send.empty(),
                                                    !transfer.receive.empty()));
  }
  if (Advance(transfers) || poll(watched.data(), watched.size(),
                                 static_cast<int>(timeout_.count())) != 0)
    return;
  throw std::runtime_error(Concat(
      "rank ",
      std::ranges::find_if_not(transfers, &Transfer::IsDone) -
          transfers.begin(),
      " has been silent for ", std::chrono::duration<double>(timeout_).count(),
      " s; it is stuck, or its node is down"));
}

}  // namespace muster::trainer
