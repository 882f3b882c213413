#include "scheduler/policy/scaling.h"

#include <algorithm>
#include <ranges>

namespace muster::scheduler {
namespace {

// A decision about this many jobs and nodes is made after every pass. A larger
// one is followed by a rest, so that it cannot take all of the core's time.
constexpr int64_t kEffortWithoutRest = 2000;
constexpr absl::Duration kRestForEffort = absl::Microseconds(50);

bool MustGo(const Pool& pool, const PoolMachine& machine, const Node* node) {
  if (machine.phase == PoolMachine::Phase::kDeleting) return false;
  if (machine.phase == PoolMachine::Phase::kDraining)
    return node == nullptr || node->tasks.empty();
  return pool.IsClosing() || pool.NumberOf(machine.node) > pool.max_nodes ||
         (!machine.IsStarting() && (node == nullptr || node->conditions.lost));
}

// Returns how many machines the pool keeps.
int Shrink(const ClusterState& state, const Pool& pool, const Growth& growth,
           Scaling& scaling) {
  int kept = 0;
  std::vector<const Node*> idle;
  for (const auto& [name, machine] : pool.machines) {
    const auto found = state.nodes.find(name);
    const Node* node = found == state.nodes.end() ? nullptr : &found->second;
    if (MustGo(pool, machine, node)) {
      scaling.to_retire.push_back(name);
      continue;
    }
    if (machine.IsLeaving()) continue;
    ++kept;
    if (machine.IsStarting() || !node->tasks.empty() ||
        growth.counted_on.contains(name))
      continue;
    if (const absl::Duration due = node->idle_since + pool.idle;
        due > state.now.steady) {
      scaling.next_change = std::min(scaling.next_change, due);
    } else {
      idle.push_back(node);
    }
  }
  for (const Node* node : std::views::reverse(idle)) {
    // A faulty one is replaced even below the minimum.
    if (kept <= pool.min_nodes && !node->IsSetAside()) continue;
    scaling.to_retire.push_back(node->info.name);
    --kept;
  }
  return kept;
}

}  // namespace

Scaling PlanScaling(const ClusterState& state, const Growth& growth) {
  Scaling scaling;
  int64_t effort = growth.effort;
  for (const auto& [name, pool] : state.pools) {
    if (pool.suspended) continue;
    int kept = Shrink(state, pool, growth, scaling);
    effort += std::ssize(pool.machines);
    for (const Slot* slot : growth.to_start)
      kept += slot->pool == &pool ? 1 : 0;
    if (kept >= pool.min_nodes) continue;
    for (const Slot* slot : FreeSlotsOf(pool)) {
      if (kept == pool.min_nodes) break;
      if (growth.counted_on.contains(slot->info.name)) continue;
      scaling.to_start.push_back(slot->info.name);
      ++kept;
    }
  }
  for (const Slot* slot : growth.to_start)
    scaling.to_start.push_back(slot->info.name);
  if (effort > kEffortWithoutRest) scaling.rest = effort * kRestForEffort;
  return scaling;
}

}  // namespace muster::scheduler
