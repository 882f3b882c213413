#include "scheduler/policy/placement.h"

#include <algorithm>
#include <ranges>

namespace muster::scheduler {
namespace {

constexpr int64_t kOneCpu = 1000;

enum class Lack : uint8_t { kNothing, kGpus, kCpus, kMemory };

// Whether the number of nodes is ours to choose.
bool IsElastic(const Demand& demand) {
  return demand.ddp && demand.nodes == 0 && demand.gpus > 1;
}

int FixedNodeCount(const Demand& demand) { return std::max(demand.nodes, 1); }

// A node rank's GPUs when they are spread evenly; the first ranks get the rest.
int EvenShare(int gpus, int nodes, int node_rank) {
  return (gpus / nodes) + (node_rank < gpus % nodes ? 1 : 0);
}

// The default for a task with GPUs: as much of the node as of its GPUs.
int64_t GpuShareOf(int64_t amount, int gpus, const Resources& capacity) {
  return gpus == 0 ? 0 : amount * gpus / capacity.gpus;
}

// The least that a task can start with. A default share shrinks to what is
// left, so that a small CPU job never leaves a GPU unusable.
int64_t LeastMillicpus(const Demand& demand, int gpus,
                       const Resources& capacity) {
  if (demand.millicpus > 0) return demand.millicpus;
  if (gpus == 0) return kOneCpu * demand.ProcessesFor(gpus);
  return std::min(kOneCpu, GpuShareOf(capacity.millicpus, gpus, capacity));
}

Lack Filter(const Demand& demand, int gpus, const Resources& free,
            const Resources& capacity) {
  if (free.gpus < gpus) return Lack::kGpus;
  if (free.millicpus < LeastMillicpus(demand, gpus, capacity))
    return Lack::kCpus;
  if (free.memory_bytes < demand.memory_bytes) return Lack::kMemory;
  return Lack::kNothing;
}

bool Fits(const Demand& demand, int gpus, const Node& node) {
  return Filter(demand, gpus, node.free, node.machine.Capacity()) ==
         Lack::kNothing;
}

Grant GrantOn(const Node& node, const Demand& demand, int gpus) {
  const Resources capacity = node.machine.Capacity();
  const int64_t least_millicpus = LeastMillicpus(demand, gpus, capacity);
  // No more than its part of what is left, so that the other GPUs get theirs.
  const auto share = [&](int64_t Resources::* kind) {
    return std::min(GpuShareOf(capacity.*kind, gpus, capacity),
                    GpuShareOf(node.free.*kind, gpus, node.free));
  };
  return {.node = node.machine.name,
          .gpus = {node.free_gpus.begin(), node.free_gpus.begin() + gpus},
          .millicpus =
              demand.millicpus > 0
                  ? least_millicpus
                  : std::max(least_millicpus, share(&Resources::millicpus)),
          .memory_bytes = demand.memory_bytes > 0
                              ? demand.memory_bytes
                              : share(&Resources::memory_bytes),
          .processes = demand.ProcessesFor(gpus)};
}

// Gives each node rank its count of GPUs on a node of its own. `counts`
// descend.
std::optional<std::vector<Grant>> PlaceCounts(const ClusterState& state,
                                              const Demand& demand,
                                              const std::vector<int>& counts) {
  std::vector<Grant> grants;
  std::set<const Node*> taken;
  auto candidate = state.by_free.end();
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    const int gpus = counts[rank];
    if (rank == 0 || gpus != counts[rank - 1])
      candidate = state.by_free.lower_bound({Resources{.gpus = gpus}, ""});
    candidate =
        std::find_if(candidate, state.by_free.end(), [&](const auto& entry) {
          const Node& node = state.nodes.at(entry.second);
          return Fits(demand, gpus, node) && taken.insert(&node).second;
        });
    if (candidate == state.by_free.end()) return std::nullopt;
    grants.push_back(GrantOn(state.nodes.at(candidate->second), demand, gpus));
  }
  return grants;
}

std::optional<std::vector<Grant>> PlaceEvenly(const ClusterState& state,
                                              const Demand& demand, int nodes) {
  std::vector<int> counts(nodes);
  for (int rank = 0; rank < nodes; ++rank)
    counts[rank] = EvenShare(demand.gpus, nodes, rank);
  return PlaceCounts(state, demand, counts);
}

// On as few nodes as hold the GPUs; evenly if those allow it.
std::optional<std::vector<Grant>> PlaceElastic(const ClusterState& state,
                                               const Demand& demand) {
  std::vector<int> counts;
  int missing = demand.gpus;
  for (const auto& [free, name] : std::views::reverse(state.by_free)) {
    if (missing == 0 || free.gpus == 0) break;
    const int gpus = std::min(free.gpus, missing);
    if (!Fits(demand, gpus, state.nodes.at(name))) continue;
    counts.push_back(gpus);
    missing -= gpus;
  }
  if (missing > 0) return std::nullopt;
  auto grants = PlaceEvenly(state, demand, static_cast<int>(counts.size()));
  return grants ? grants : PlaceCounts(state, demand, counts);
}

}  // namespace

std::optional<std::vector<Grant>> Place(const ClusterState& state,
                                        const Demand& demand) {
  return IsElastic(demand) ? PlaceElastic(state, demand)
                           : PlaceEvenly(state, demand, FixedNodeCount(demand));
}

Refusal CountRefusals(const ClusterState& state, const Demand& demand) {
  const int gpus =
      IsElastic(demand) ? 1 : EvenShare(demand.gpus, FixedNodeCount(demand), 0);
  Refusal refusal;
  for (const auto& [name, node] : state.nodes) {
    if (!node.IsOnline()) {
      ++refusal.offline;
      continue;
    }
    switch (Filter(demand, gpus, node.free, node.machine.Capacity())) {
      case Lack::kNothing:
        ++refusal.suitable;
        break;
      case Lack::kGpus:
        ++refusal.lack_gpus;
        break;
      case Lack::kCpus:
        ++refusal.lack_cpus;
        break;
      case Lack::kMemory:
        ++refusal.lack_memory;
        break;
    }
  }
  return refusal;
}

bool FitsWhenEmpty(const ClusterState& state, const Demand& demand,
                   NodeSet nodes) {
  const int wanted_nodes = FixedNodeCount(demand);
  const int smaller_share = demand.gpus / wanted_nodes;
  int gpus = 0;
  int hold_smaller_share = 0;
  int hold_larger_share = 0;
  for (const auto& [name, node] : state.nodes) {
    if (nodes == NodeSet::kOnline && !node.IsOnline()) continue;
    const Resources capacity = node.machine.Capacity();
    const auto holds = [&](int count) {
      return Filter(demand, count, capacity, capacity) == Lack::kNothing;
    };
    if (IsElastic(demand)) {
      if (holds(capacity.gpus)) gpus += capacity.gpus;
      if (gpus >= demand.gpus) return true;
    } else {
      if (holds(smaller_share)) ++hold_smaller_share;
      if (holds(smaller_share + 1)) ++hold_larger_share;
      if (hold_smaller_share >= wanted_nodes &&
          hold_larger_share >= demand.gpus % wanted_nodes)
        return true;
    }
  }
  return false;
}

}  // namespace muster::scheduler
