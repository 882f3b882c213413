#include "scheduler/policy/placement.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "scheduler/core/attempt_result.h"
#include "scheduler/core/job_spec.h"

namespace muster::scheduler {
namespace {

// The first of the group's free capacities that may be enough.
auto FirstWith(const NodeGroup& group, int milligpus) {
  return group.open.lower_bound({.milligpus = milligpus});
}

// Spares a look at each of its nodes.
bool MayHold(const FreeCapacity& capacity, const Demand& demand, int gpus) {
  const Resources& resources = capacity.resources;
  return resources.millicpus >= demand.millicpus &&
         resources.memory_bytes >= demand.memory_bytes &&
         (gpus == 0 || *(resources.gpus.end() - gpus) >= demand.gpu_share);
}

std::vector<TaskPlacement> PlaceOnOne(const NodeGroup& group,
                                      const Demand& demand, View view,
                                      const WorkloadMix& mix) {
  TaskPlacement best;
  int64_t least_loss = INT64_MAX;
  for (auto alike = FirstWith(group, static_cast<int>(demand.Milligpus()));
       alike != group.open.end(); ++alike) {
    if (!MayHold(alike->first, demand, demand.gpus)) continue;
    for (const Node* node : alike->second) {
      const std::optional<Resources> resources = view(*node);
      if (!resources || !Fits(demand, demand.gpus, *node, *resources)) continue;
      const int64_t stranded = mix.Stranded(node->free);
      for (Resources& part :
           PossibleParts(demand, demand.gpus, *node, *resources)) {
        Resources left = node->free;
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
  if (!HasFlexibleNodeCount(demand)) return most;
  for (const auto& [node, resources] : candidates)
    most.push_back(MostGpus(demand, *node, resources));
  return most;
}

// Gives each count the first candidate that is enough and not taken.
std::vector<TaskPlacement> Assign(const Demand& demand,
                                  const std::vector<int>& counts,
                                  std::span<const Candidate> candidates) {
  std::vector<TaskPlacement> placements;
  std::vector<bool> taken(candidates.size());
  size_t next = 0;
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    if (rank > 0 && counts[rank] != counts[rank - 1]) next = 0;
    while (next < candidates.size() &&
           (taken[next] || !Fits(demand, counts[rank], *candidates[next].node,
                                 candidates[next].resources)))
      ++next;
    if (next == candidates.size()) return {};
    taken[next] = true;
    const auto& [node, resources] = candidates[next];
    placements.push_back(
        {node, LeastPart(demand, counts[rank], *node, resources)});
  }
  return placements;
}

std::vector<TaskPlacement> PlaceAmong(const Demand& demand,
                                      std::span<const Candidate> candidates) {
  for (const std::vector<int>& counts :
       Splits(demand, MostGpusOf(demand, candidates))) {
    if (std::vector<TaskPlacement> placements =
            Assign(demand, counts, candidates);
        !placements.empty())
      return placements;
  }
  return {};
}

// On no more than `nodes` nodes that agree in this label: in the smallest such
// group.
std::vector<TaskPlacement> PlaceTogether(const Demand& demand,
                                         std::span<const Candidate> candidates,
                                         const std::string& label,
                                         size_t nodes) {
  std::map<std::string_view, std::vector<Candidate>> groups;
  for (const Candidate& candidate : candidates) {
    if (const auto value = candidate.node->labels.find(label);
        value != candidate.node->labels.end())
      groups[value->second].push_back(candidate);
  }
  std::vector<TaskPlacement> best;
  size_t smallest = SIZE_MAX;
  for (const auto& [value, group] : groups) {
    if (group.size() < nodes || group.size() >= smallest) continue;
    if (std::vector<TaskPlacement> placements = PlaceAmong(demand, group);
        placements.size() == nodes) {
      best = std::move(placements);
      smallest = group.size();
    }
  }
  return best;
}

std::vector<TaskPlacement> PlaceCloseTogether(
    const Demand& demand, std::span<const Candidate> candidates) {
  std::vector<TaskPlacement> anywhere = PlaceAmong(demand, candidates);
  if (anywhere.size() < 2) return anywhere;
  for (const char* label : {"switch", "rack"}) {
    if (std::vector<TaskPlacement> together =
            PlaceTogether(demand, candidates, label, anywhere.size());
        !together.empty())
      return together;
  }
  return anywhere;
}

std::vector<TaskPlacement> PlaceOnSeveral(const NodeGroup& group,
                                          const Demand& demand, View view) {
  const int fewest_gpus =
      HasFlexibleNodeCount(demand) ? 1 : demand.gpus / demand.nodes;
  std::vector<Candidate> candidates;
  for (auto alike = FirstWith(group, fewest_gpus * kWholeGpu);
       alike != group.open.end(); ++alike) {
    if (!MayHold(alike->first, demand, fewest_gpus)) continue;
    for (const Node* node : alike->second) {
      if (std::optional<Resources> resources = view(*node))
        candidates.push_back({node, *std::move(resources)});
    }
  }
  return PlaceCloseTogether(demand, candidates);
}

std::vector<TaskPlacement> PlaceInView(const NodeGroup& group,
                                       const Demand& demand, View view,
                                       const WorkloadMix& mix) {
  std::vector<TaskPlacement> placements;
  if (demand.nodes <= 1) placements = PlaceOnOne(group, demand, view, mix);
  if (placements.empty() && (demand.nodes > 1 || HasFlexibleNodeCount(demand)))
    placements = PlaceOnSeveral(group, demand, view);
  return placements;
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
    case Lack::kDisk:
      return refusal.lack_disk;
    case Lack::kNothing:
      break;
  }
  return refusal.suitable;
}

}  // namespace

std::vector<TaskPlacement> Place(const ClusterState& state,
                                 const NodeGroup& group, const Demand& demand,
                                 View view, const WorkloadMix& mix,
                                 const Preferences& preferences) {
  std::vector<TaskPlacement> placements = PlaceInView(group, demand, view, mix);
  const auto keep_to = [&](const auto& is_good, size_t most_nodes) {
    if (std::ranges::all_of(placements, is_good, &TaskPlacement::node)) return;
    std::vector<TaskPlacement> elsewhere = PlaceInView(
        group, demand,
        [&](const Node& node) {
          return is_good(&node) ? view(node) : std::nullopt;
        },
        mix);
    if (!elsewhere.empty() && elsewhere.size() <= most_nodes)
      placements = std::move(elsewhere);
  };
  const auto is_trusted = [&](const Node* node) {
    return node->info.name != preferences.bad_node &&
           !state.suspects.contains(node->info.name);
  };
  keep_to(is_trusted, placements.size());
  if (!preferences.input.empty()) {
    keep_to(
        [&](const Node* node) {
          return node->health.cached_inputs.contains(preferences.input) &&
                 is_trusted(node);
        },
        placements.size());
  }
  if (!preferences.kept_nodes.empty()) {
    keep_to(
        [&](const Node* node) {
          return std::ranges::count(preferences.kept_nodes, node->info.name) >
                 0;
        },
        /*most_nodes=*/SIZE_MAX);
  }
  for (TaskPlacement& placement : placements)
    FinalizePlacement(demand, *view(*placement.node), placement.node->free,
                      placement);
  return placements;
}

std::vector<TaskPlacement> PlaceOn(const Demand& demand,
                                   std::vector<Candidate> candidates) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return candidate.resources.Milligpus();
  });
  std::vector<TaskPlacement> placements =
      PlaceCloseTogether(demand, candidates);
  for (TaskPlacement& placement : placements) {
    const Resources& free =
        std::ranges::find(candidates, placement.node, &Candidate::node)
            ->resources;
    FinalizePlacement(demand, free, free, placement);
  }
  return placements;
}

std::string_view BadNodeOf(const Job& job) {
  const auto last =
      job.attempts.rbegin() + (job.LiveAttempt() != nullptr ? 1 : 0);
  if (last == job.attempts.rend() || !WasFutile(*last)) return "";
  const Task* failed_task = FirstFailedTask(*last);
  return failed_task == nullptr ? std::string_view()
                                : failed_task->allocation.node;
}

Preferences Preferences::Of(const Job& job) {
  Preferences preferences = {.bad_node = BadNodeOf(job)};
  if (!job.attempts.empty() && job.attempts.back().IsResized()) {
    const std::vector<Task>& tasks = job.attempts.back().tasks;
    for (int rank = 0; rank < std::ssize(tasks); ++rank) {
      if (job.ExtraGpus(rank) < std::ssize(tasks[rank].allocation.gpus))
        preferences.kept_nodes.push_back(tasks[rank].allocation.node);
    }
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

std::vector<TaskAllocation> AllocationsFor(
    const Demand& demand, const std::vector<TaskPlacement>& placements) {
  std::vector<TaskAllocation> allocations;
  allocations.reserve(placements.size());
  for (const TaskPlacement& placement : placements)
    allocations.push_back(AllocationFor(demand, placement));
  return allocations;
}

Refusal CountRefusals(const ClusterState& state, const NodeGroup& group,
                      const Demand& demand, View view) {
  const int gpus =
      HasFlexibleNodeCount(demand) ? 1 : Splits(demand, {}).front().front();
  Refusal refusal = {.other_queues = static_cast<int>(state.nodes.size() -
                                                      group.nodes.size())};
  for (const Node* node : group.nodes) {
    if (!node->TakesWork()) {
      int& closed =
          node->conditions.drained ? refusal.draining : refusal.set_aside;
      ++(node->IsOnline() ? closed : refusal.offline);
      continue;
    }
    const Lack lack = Filter(demand, gpus, *node, node->free);
    const std::optional<Resources> resources = view(*node);
    const bool is_kept =
        lack == Lack::kNothing
            ? !resources || !Fits(demand, gpus, *node, *resources)
            : !resources && lack >= Lack::kGpus;
    ++(is_kept ? refusal.reserved : CounterOf(lack, refusal));
  }
  return refusal;
}

bool FitsWhenEmpty(const NodeGroup& group, const Demand& demand,
                   NodeSet nodes) {
  // A disk that is full today may have room tomorrow.
  if (nodes == NodeSet::kKnown && !demand.inputs.empty()) {
    Demand without_inputs = demand;
    without_inputs.inputs.clear();
    return FitsWhenEmpty(group, without_inputs, nodes);
  }
  const int wanted_nodes = std::max(demand.nodes, 1);
  const int smaller_share = demand.gpus / wanted_nodes;
  int gpus = 0;
  int hold_smaller_share = 0;
  int hold_larger_share = 0;
  const auto is_enough_with = [&](const Node& node,
                                  const Resources& resources) {
    if (HasFlexibleNodeCount(demand)) {
      gpus += MostGpus(demand, node, resources);
      return gpus >= demand.gpus;
    }
    if (Fits(demand, smaller_share, node, resources)) ++hold_smaller_share;
    if (Fits(demand, smaller_share + 1, node, resources)) ++hold_larger_share;
    return hold_smaller_share >= wanted_nodes &&
           hold_larger_share >= demand.gpus % wanted_nodes;
  };
  const bool only_open = nodes >= NodeSet::kOpen;
  for (const Node* node : group.nodes) {
    if (only_open && !node->TakesWork()) continue;
    Resources resources = node->usable;
    if (!only_open) std::ranges::fill(resources.gpus, kWholeGpu);
    if (nodes == NodeSet::kOpenBesideFirmJobs) {
      for (const auto& [portion, held] : node->running_tasks) {
        if (!portion.is_extra && !portion.running->job->spec->preemptible)
          resources -= held;
      }
    }
    if (is_enough_with(*node, resources)) return true;
  }
  return std::ranges::any_of(group.slots, [&](const Slot* slot) {
    const bool counts = only_open ? slot->MayBecomeNode() : !slot->has_node;
    return counts && is_enough_with(*slot, slot->usable);
  });
}

}  // namespace muster::scheduler
