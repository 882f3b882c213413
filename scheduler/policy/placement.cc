#include "scheduler/policy/placement.h"

#include <algorithm>
#include <ranges>

#include "absl/functional/function_ref.h"
#include "scheduler/core/verdict.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kOneCpu = 1000;

enum class Lack : uint8_t { kNothing, kGpus, kCpus, kMemory };

using Shunned = absl::FunctionRef<bool(const std::string& node)>;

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
                                              Shunned shunned,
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
          return Fits(demand, gpus, node) && !shunned(entry.second) &&
                 taken.insert(&node).second;
        });
    if (candidate == state.by_free.end()) return std::nullopt;
    grants.push_back(GrantOn(state.nodes.at(candidate->second), demand, gpus));
  }
  return grants;
}

std::optional<std::vector<Grant>> PlaceEvenly(const ClusterState& state,
                                              Shunned shunned,
                                              const Demand& demand, int nodes) {
  std::vector<int> counts(nodes);
  for (int rank = 0; rank < nodes; ++rank)
    counts[rank] = EvenShare(demand.gpus, nodes, rank);
  return PlaceCounts(state, shunned, demand, counts);
}

// On as few nodes as hold the GPUs; evenly if those allow it.
std::optional<std::vector<Grant>> PlaceElastic(const ClusterState& state,
                                               Shunned shunned,
                                               const Demand& demand) {
  std::vector<int> counts;
  int missing = demand.gpus;
  for (const auto& [free, name] : std::views::reverse(state.by_free)) {
    if (missing == 0 || free.gpus == 0) break;
    const int gpus = std::min(free.gpus, missing);
    if (!Fits(demand, gpus, state.nodes.at(name)) || shunned(name)) continue;
    counts.push_back(gpus);
    missing -= gpus;
  }
  if (missing > 0) return std::nullopt;
  auto grants =
      PlaceEvenly(state, shunned, demand, static_cast<int>(counts.size()));
  return grants ? grants : PlaceCounts(state, shunned, demand, counts);
}

// The node where the job's last attempt failed for nothing, or "".
std::string LastBadNode(const Job& job) {
  if (job.attempts.empty() || !WasFutile(job.attempts.back())) return "";
  const Task* culprit = CulpritOf(job.attempts.back());
  return culprit == nullptr ? "" : culprit->grant.node;
}

}  // namespace

std::optional<std::vector<Grant>> Place(const ClusterState& state,
                                        const Job& job) {
  const Demand& demand = job.spec->demand;
  const auto place = [&](Shunned shunned) {
    return IsElastic(demand)
               ? PlaceElastic(state, shunned, demand)
               : PlaceEvenly(state, shunned, demand, FixedNodeCount(demand));
  };
  std::optional<std::vector<Grant>> anywhere =
      place([](const std::string&) { return false; });
  const std::string bad_node = LastBadNode(job);
  if (!anywhere || (bad_node.empty() && state.suspects.empty()))
    return anywhere;
  std::optional<std::vector<Grant>> elsewhere =
      place([&](const std::string& node) {
        return node == bad_node || state.suspects.contains(node);
      });
  return elsewhere && elsewhere->size() <= anywhere->size() ? elsewhere
                                                            : anywhere;
}

Refusal CountRefusals(const ClusterState& state, const Demand& demand) {
  const int gpus =
      IsElastic(demand) ? 1 : EvenShare(demand.gpus, FixedNodeCount(demand), 0);
  Refusal refusal;
  for (const auto& [name, node] : state.nodes) {
    if (!node.TakesWork()) {
      int& closed =
          node.standing.drained ? refusal.draining : refusal.set_aside;
      ++(node.IsOnline() ? closed : refusal.offline);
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
    if (nodes == NodeSet::kOpen && !node.TakesWork()) continue;
    const Resources capacity = node.machine.Capacity();
    const Resources room = nodes == NodeSet::kOpen ? node.usable : capacity;
    const auto holds = [&](int count) {
      return Filter(demand, count, room, capacity) == Lack::kNothing;
    };
    if (IsElastic(demand)) {
      if (holds(room.gpus)) gpus += room.gpus;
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
