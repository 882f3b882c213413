#include "scheduler/policy/availability_index.h"

#include <algorithm>

namespace muster::scheduler {
namespace {

// Each takes some 150 bytes for every node.
constexpr size_t kKindsKept = 32;

bool IsSettled(const Node& node) {
  return std::ranges::all_of(
      node.running_tasks, [](const RunningTask& running_task) {
        const Attempt& attempt = running_task.portion.running->attempt();
        return attempt.start_time && attempt.goal != Goal::kStop;
      });
}

bool WorksIn(const Node& node, const NodeGroup& group) {
  return node.TakesWork() && std::ranges::count(node.groups, &group) > 0;
}

}  // namespace

std::vector<const Node*> AvailabilityIndex::Shortlist(
    const ClusterState& state, const NodeGroup& group, Demand demand,
    std::vector<const Node*> unusual, IsOpen is_allowed) {
  // So that all users of a team share one kind.
  const std::string account = std::exchange(demand.account, "");
  const auto is_open = [&](const Node& node) {
    return !node.LacksAccount(account) && is_allowed(node);
  };
  Kind& kind = KindOf(state, group, demand);
  std::vector<const Node*> slots;
  for (const Slot* slot : group.slots) {
    if (slot->MayBecomeNode() && is_open(*slot)) slots.push_back(slot);
  }

  // The widest decide how the job is split.
  std::vector<const Node*> nodes = unusual;
  std::vector<int> most_gpus;
  int missing = demand.gpus;
  for (auto next = kind.widest.begin();
       next != kind.widest.end() && missing > 0; ++next) {
    if (!is_open(*next->second)) continue;
    missing -= most_gpus.emplace_back(next->first);
    nodes.push_back(next->second);
  }
  if (HasFlexibleNodeCount(demand)) {
    for (const Node* slot : slots)
      most_gpus.push_back(MostGpus(demand, *slot, slot->usable));
  }

  std::ranges::sort(unusual);
  for (const std::vector<int>& counts : Splits(demand, std::move(most_gpus))) {
    for (const int gpus : std::set(counts.begin(), counts.end())) {
      Ranking& ranking = kind.by_gpus[gpus];
      Update(state, group, demand, gpus, ranking);
      nodes.insert(nodes.end(), ranking.unsettled.begin(),
                   ranking.unsettled.end());
      size_t wanted = counts.size();
      for (auto next = ranking.settled.begin();
           next != ranking.settled.end() && wanted > 0; ++next) {
        const Node* node = next->second;
        if (!is_open(*node) || std::ranges::binary_search(unusual, node))
          continue;
        nodes.push_back(node);
        --wanted;
      }
    }
  }
  std::erase_if(nodes, [&](const Node* node) {
    return !WorksIn(*node, group) || !is_open(*node);
  });
  std::ranges::sort(nodes, ByName());
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  nodes.insert(nodes.end(), slots.begin(), slots.end());
  return nodes;
}

AvailabilityIndex::Kind& AvailabilityIndex::KindOf(const ClusterState& state,
                                                   const NodeGroup& group,
                                                   const Demand& demand) {
  if (std::exchange(nodes_version_, state.nodes_version) !=
          state.nodes_version ||
      (kinds_.size() >= kKindsKept && !kinds_.contains({&group, demand})))
    kinds_.clear();
  const auto [entry, is_new] = kinds_.try_emplace({&group, demand});
  Kind& kind = entry->second;
  if (!is_new || !HasFlexibleNodeCount(demand)) return kind;
  for (const Node* node : group.nodes) {
    if (const int gpus = MostGpus(demand, *node, node->usable);
        gpus > 0 && node->TakesWork())
      kind.widest.emplace_back(gpus, node);
  }
  std::ranges::stable_sort(kind.widest, {},
                           [](const auto& node) { return -node.first; });
  return kind;
}

void AvailabilityIndex::Update(const ClusterState& state,
                               const NodeGroup& group, const Demand& demand,
                               int gpus, Ranking& ranking) {
  const WhatIfState as_it_is(state);
  const auto end_of = [&](const Portion& portion) {
    return LatestEnd(state, portion);
  };
  Timeline timeline(state, as_it_is, end_of);
  for (const Node* node : state.RevisedSince(ranking.revision)) {
    if (!WorksIn(*node, group)) continue;
    if (const auto known = ranking.waits.extract(node))
      ranking.settled.erase({known.mapped(), node});
    if (!IsSettled(*node)) {
      ranking.unsettled.insert(node);
      continue;
    }
    ranking.unsettled.erase(node);
    std::optional<Timeline::Wait> wait = timeline.WaitOn(*node, demand, gpus);
    if (!wait) continue;
    // It will be no sooner than others that are free at a later look.
    if (wait->until == state.now.steady)
      wait->until = -absl::InfiniteDuration();
    ranking.waits[node] = *wait;
    ranking.settled.emplace(*wait, node);
  }
  ranking.revision = state.LastRevision();
}

}  // namespace muster::scheduler
