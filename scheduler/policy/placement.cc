#include "scheduler/policy/placement.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "scheduler/core/verdict.h"

namespace muster::scheduler {
namespace {

struct Candidate {
  const Node* node = nullptr;
  Room room;
};

// The first of the group's vacancies that may be enough.
auto FirstWith(const NodeGroup& group, int milligpus) {
  return group.open.lower_bound({.milligpus = milligpus});
}

// Spares a look at each of its nodes.
bool MayHold(const Vacancy& vacancy, const Demand& demand, int gpus) {
  const Room& room = vacancy.room;
  return room.millicpus >= demand.millicpus &&
         room.memory_bytes >= demand.memory_bytes &&
         (gpus == 0 || *(room.gpus.end() - gpus) >= demand.gpu_share);
}

std::vector<Spot> PlaceOnOne(const NodeGroup& group, const Demand& demand,
                             View view, const WorkloadMix& mix) {
  Spot best;
  int64_t least_loss = INT64_MAX;
  for (auto alike = FirstWith(group, static_cast<int>(demand.Milligpus()));
       alike != group.open.end(); ++alike) {
    if (!MayHold(alike->first, demand, demand.gpus)) continue;
    for (const Node* node : alike->second) {
      const std::optional<Room> room = view(*node);
      if (!room || !Fits(demand, demand.gpus, *node, *room)) continue;
      const int64_t stranded = mix.Stranded(node->free);
      for (Room& part : PossibleParts(demand, demand.gpus, *node, *room)) {
        Room left = node->free;
        const int64_t loss = mix.Stranded(left -= part) - stranded;
        if (loss >= least_loss) continue;
        least_loss = loss;
        best = {node, std::move(part)};
      }
      break;  // The others would do no better.
    }
  }
  if (best.node == nullptr) return {};
  return {std::move(best)};
}

std::vector<int> MostGpusOf(const Demand& demand,
                            std::span<const Candidate> candidates) {
  std::vector<int> most;
  if (!IsElastic(demand)) return most;
  for (const auto& [node, room] : candidates)
    most.push_back(MostGpus(demand, *node, room));
  return most;
}

// Gives each count the first candidate that is enough and not taken.
std::vector<Spot> Assign(const Demand& demand, const std::vector<int>& counts,
                         std::span<const Candidate> candidates) {
  std::vector<Spot> spots;
  std::vector<bool> taken(candidates.size());
  size_t next = 0;
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    if (rank > 0 && counts[rank] != counts[rank - 1]) next = 0;
    while (next < candidates.size() &&
           (taken[next] || !Fits(demand, counts[rank], *candidates[next].node,
                                 candidates[next].room)))
      ++next;
    if (next == candidates.size()) return {};
    taken[next] = true;
    const auto& [node, room] = candidates[next];
    spots.push_back({node, LeastPart(demand, counts[rank], *node, room)});
  }
  return spots;
}

std::vector<Spot> PlaceAmong(const Demand& demand,
                             std::span<const Candidate> candidates) {
  for (const std::vector<int>& counts :
       Splits(demand, MostGpusOf(demand, candidates))) {
    if (std::vector<Spot> spots = Assign(demand, counts, candidates);
        !spots.empty())
      return spots;
  }
  return {};
}

// On no more than `nodes` nodes that agree in this label: in the smallest such
// group.
std::vector<Spot> PlaceTogether(const Demand& demand,
                                std::span<const Candidate> candidates,
                                const std::string& label, size_t nodes) {
  std::map<std::string_view, std::vector<Candidate>> groups;
  for (const Candidate& candidate : candidates) {
    if (const auto value = candidate.node->labels.find(label);
        value != candidate.node->labels.end())
      groups[value->second].push_back(candidate);
  }
  std::vector<Spot> best;
  size_t smallest = SIZE_MAX;
  for (const auto& [value, group] : groups) {
    if (group.size() < nodes || group.size() >= smallest) continue;
    if (std::vector<Spot> spots = PlaceAmong(demand, group);
        spots.size() == nodes) {
      best = std::move(spots);
      smallest = group.size();
    }
  }
  return best;
}

std::vector<Spot> PlaceOnSeveral(const NodeGroup& group, const Demand& demand,
                                 View view) {
  const int fewest_gpus = IsElastic(demand) ? 1 : demand.gpus / demand.nodes;
  std::vector<Candidate> candidates;
  for (auto alike = FirstWith(group, fewest_gpus * kWholeGpu);
       alike != group.open.end(); ++alike) {
    if (!MayHold(alike->first, demand, fewest_gpus)) continue;
    for (const Node* node : alike->second) {
      if (std::optional<Room> room = view(*node))
        candidates.push_back({node, *std::move(room)});
    }
  }
  std::vector<Spot> anywhere = PlaceAmong(demand, candidates);
  if (anywhere.empty()) return {};
  for (const char* label : {"switch", "rack"}) {
    if (std::vector<Spot> together =
            PlaceTogether(demand, candidates, label, anywhere.size());
        !together.empty())
      return together;
  }
  return anywhere;
}

std::vector<Spot> PlaceInView(const NodeGroup& group, const Demand& demand,
                              View view, const WorkloadMix& mix) {
  std::vector<Spot> spots;
  if (demand.nodes <= 1) spots = PlaceOnOne(group, demand, view, mix);
  if (spots.empty() && (demand.nodes > 1 || IsElastic(demand)))
    spots = PlaceOnSeveral(group, demand, view);
  return spots;
}

int& CounterOf(Lack lack, Refusal& refusal) {
  switch (lack) {
    case Lack::kLabels:
      return refusal.lack_labels;
    case Lack::kName:
      return refusal.not_named;
    case Lack::kRuntime:
      return refusal.lack_runtime;
    case Lack::kAccount:
      return refusal.lack_account;
    case Lack::kGpuKind:
      return refusal.lack_gpu_kind;
    case Lack::kGpus:
      return refusal.lack_gpus;
    case Lack::kCpus:
      return refusal.lack_cpus;
    case Lack::kMemory:
      return refusal.lack_memory;
    case Lack::kNothing:
      break;
  }
  return refusal.suitable;
}

}  // namespace

std::vector<Spot> Place(const ClusterState& state, const NodeGroup& group,
                        const Demand& demand, View view, const WorkloadMix& mix,
                        Preferences preferences) {
  std::vector<Spot> spots = PlaceInView(group, demand, view, mix);
  const auto keep_to = [&](const auto& is_good) {
    if (std::ranges::all_of(spots, is_good, &Spot::node)) return;
    std::vector<Spot> elsewhere = PlaceInView(
        group, demand,
        [&](const Node& node) {
          return is_good(&node) ? view(node) : std::nullopt;
        },
        mix);
    if (!elsewhere.empty() && elsewhere.size() <= spots.size())
      spots = std::move(elsewhere);
  };
  const auto is_trusted = [&](const Node* node) {
    return node->machine.name != preferences.bad_node &&
           !state.suspects.contains(node->machine.name);
  };
  keep_to(is_trusted);
  if (!preferences.input.empty()) {
    keep_to([&](const Node* node) {
      return node->health.cached_inputs.contains(preferences.input) &&
             is_trusted(node);
    });
  }
  for (Spot& spot : spots) Furnish(demand, *view(*spot.node), spot);
  return spots;
}

Preferences Preferences::Of(const Job& job) {
  Preferences preferences;
  if (!job.attempts.empty() && WasFutile(job.attempts.back())) {
    if (const Task* culprit = CulpritOf(job.attempts.back()))
      preferences.bad_node = culprit->grant.node;
  }
  int64_t most_bytes = 0;
  for (const auto& [name, input] : job.spec->message.inputs()) {
    // The map has no order, so digests break ties.
    if (input.size_bytes() < most_bytes ||
        (input.size_bytes() == most_bytes &&
         input.digest() >= preferences.input))
      continue;
    most_bytes = input.size_bytes();
    preferences.input = input.digest();
  }
  return preferences;
}

std::vector<Grant> GrantsFor(const Demand& demand,
                             const std::vector<Spot>& spots) {
  std::vector<Grant> grants;
  grants.reserve(spots.size());
  for (const Spot& spot : spots) grants.push_back(GrantFor(demand, spot));
  return grants;
}

Refusal CountRefusals(const ClusterState& state, const NodeGroup& group,
                      const Demand& demand, View view) {
  const int gpus = IsElastic(demand) ? 1 : Splits(demand, {}).front().front();
  Refusal refusal = {.other_queues = static_cast<int>(state.nodes.size() -
                                                      group.nodes.size())};
  for (const Node* node : group.nodes) {
    if (!node->TakesWork()) {
      int& closed =
          node->standing.drained ? refusal.draining : refusal.set_aside;
      ++(node->IsOnline() ? closed : refusal.offline);
      continue;
    }
    const Lack lack = Filter(demand, gpus, *node, node->free);
    const std::optional<Room> room = view(*node);
    const bool is_kept = lack == Lack::kNothing
                             ? !room || !Fits(demand, gpus, *node, *room)
                             : !room && lack >= Lack::kGpus;
    ++(is_kept ? refusal.reserved : CounterOf(lack, refusal));
  }
  return refusal;
}

bool FitsWhenEmpty(const NodeGroup& group, const Demand& demand,
                   NodeSet nodes) {
  const int wanted_nodes = std::max(demand.nodes, 1);
  const int smaller_share = demand.gpus / wanted_nodes;
  int gpus = 0;
  int hold_smaller_share = 0;
  int hold_larger_share = 0;
  const auto is_enough_with = [&](const Node& node, const Room& room) {
    if (IsElastic(demand)) {
      gpus += MostGpus(demand, node, room);
      return gpus >= demand.gpus;
    }
    if (Fits(demand, smaller_share, node, room)) ++hold_smaller_share;
    if (Fits(demand, smaller_share + 1, node, room)) ++hold_larger_share;
    return hold_smaller_share >= wanted_nodes &&
           hold_larger_share >= demand.gpus % wanted_nodes;
  };
  const bool only_open = nodes >= NodeSet::kOpen;
  for (const Node* node : group.nodes) {
    if (only_open && !node->TakesWork()) continue;
    Room room = node->usable;
    if (!only_open) std::ranges::fill(room.gpus, kWholeGpu);
    if (nodes == NodeSet::kOpenBesideFirmJobs) {
      for (const auto& [running, held] : node->holders) {
        if (!running->job->spec->preemptible) room -= held;
      }
    }
    if (is_enough_with(*node, room)) return true;
  }
  return std::ranges::any_of(group.slots, [&](const Slot* slot) {
    const bool counts = only_open ? slot->MayBecomeNode() : !slot->has_node;
    return counts && is_enough_with(*slot, slot->usable);
  });
}

}  // namespace muster::scheduler
