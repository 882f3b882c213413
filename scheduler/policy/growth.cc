#include "scheduler/policy/growth.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "scheduler/policy/order.h"

namespace muster::scheduler {
namespace {

// Where a job would go, with some free slots among its nodes.
struct Offer {
  std::vector<TaskPlacement> placements;
  double price = 0;
  size_t nodes = 0;
};

class GrowthPlanner {
 public:
  GrowthPlanner(const ClusterState& state, const WorkloadMix& mix, Pass& pass)
      : state_(state), mix_(mix), pass_(pass), what_if_(pass.what_if()) {
    scratch_.open = state.AllNodes().open;
    growth_.effort = std::ssize(state.nodes);
    for (const auto& [name, pool] : state.pools) {
      for (const Slot& slot : pool.slots) {
        if (slot.IsStarting()) Open(slot);
      }
      const std::vector<const Slot*> slots = FreeSlotsOf(pool);
      free_.emplace_back(slots.begin(), slots.end());
      growth_.effort += std::ssize(pool.slots);
    }
    std::erase_if(free_, [](const auto& slots) { return slots.empty(); });
    std::ranges::stable_sort(free_, {}, [](const auto& slots) {
      return slots.front()->pool->price;
    });
  }

  Growth Plan(const WaitingLines& lines) && {
    std::map<Rank, const Line*> next;
    const auto offer = [&](const Line& line, auto turn) {
      if (turn != line.turns.end())
        next[RankOf(state_, what_if_, line, *turn, Rank::Urgency::kUsual)] =
            &line;
    };
    for (const Line& line : lines.lines()) offer(line, line.turns.begin());
    while (!next.empty()) {
      const auto first = next.extract(next.begin());
      const Line& line = *first.mapped();
      const Line::Turn turn(first.key().level, first.key().job);
      const WaitingJob waiting_job = line.WaitingJobFor(state_, turn);
      int copies = pass_.claims().contains(waiting_job.id)
                       ? 0
                       : 1 + state_.FollowersOf(waiting_job.id);
      while (copies > 0 && Provide(waiting_job)) --copies;
      if (copies == 0) offer(line, line.turns.upper_bound(turn));
    }
    return std::move(growth_);
  }

 private:
  // Returns whether the job would start.
  bool Provide(const WaitingJob& waiting_job) {
    ++growth_.effort;
    const Limits limits = LimitsOn(state_, waiting_job);
    for (const Limit& limit : limits) {
      if (limit.WillBeUsed(what_if_) + limit.need > limit.cap) return false;
    }
    if (!limits.empty()) {
      pass_.MakeReservations();
      if (pass_.IsKeptFromLimit(waiting_job)) return false;
    }
    std::vector<TaskPlacement> placements = PlaceWith(waiting_job, {});
    if (placements.empty()) placements = CheapestOffer(waiting_job).placements;
    if (placements.empty()) return HonourReservation(waiting_job);
    what_if_.Take(waiting_job, {});
    Take(waiting_job.id, placements);
    return true;
  }

  // What the pass keeps for a job is of no use to those behind it. If only
  // jobs that it may preempt are in its way, it needs the missing nodes first.
  bool HonourReservation(const WaitingJob& waiting_job) {
    if (free_.empty()) return false;
    pass_.MakeReservations();
    const auto reservation =
        std::ranges::find(pass_.reservations(), waiting_job.id,
                          [](const Reservation& one) { return one.holder.id; });
    if (reservation == pass_.reservations().end()) return false;
    std::vector<TaskPlacement> whole;
    absl::Duration grace;
    for (const Node* node : reservation->nodes) {
      whole.push_back({node, FreeOn(*node)});
      for (const RunningTask& running_task : node->running_tasks)
        grace = std::max(grace, running_task.portion.running->job->spec->grace);
    }
    if (reservation->start <= state_.now.steady + grace &&
        std::ranges::none_of(reservation->nodes, [&](const Node* node) {
          return left_.contains(node) || !SuitsAccount(waiting_job, *node);
        })) {
      Take(waiting_job.id, whole);
    } else {
      for (const auto& [node, resources] : whole) Use(*node, resources);
    }
    return false;
  }

  Offer CheapestOffer(const WaitingJob& waiting_job) {
    const Demand& demand = waiting_job.demand();
    const size_t most_nodes =
        HasFlexibleNodeCount(demand) ? demand.gpus : std::max(demand.nodes, 1);
    Offer best;
    std::vector<const Slot*> mixed;
    for (std::deque<const Slot*>& slots : free_) {
      while (!slots.empty() && left_.contains(slots.front())) slots.pop_front();
      if (slots.empty() || !SuitsAccount(waiting_job, *slots.front())) continue;
      std::vector<const Slot*> usable;
      for (const Slot* slot : slots) {
        if (usable.size() == most_nodes) break;
        ++growth_.effort;
        if (!left_.contains(slot) &&
            CouldUse(*waiting_job.queue, demand, *slot))
          usable.push_back(slot);
      }
      mixed.insert(mixed.end(), usable.begin(), usable.end());
      Offer offer = LeastOffer(waiting_job, usable);
      if (!offer.placements.empty() &&
          (best.placements.empty() || std::pair(offer.price, offer.nodes) <
                                          std::pair(best.price, best.nodes)))
        best = std::move(offer);
    }
    return best.placements.empty() && free_.size() > 1
               ? LeastOffer(waiting_job, mixed)
               : best;
  }

  // With as few of the first slots as are enough.
  Offer LeastOffer(const WaitingJob& waiting_job,
                   std::span<const Slot* const> slots) {
    Offer offer;
    for (size_t low = 1, high = slots.size(); low <= high;) {
      const size_t count = (low + high) / 2;
      std::vector<TaskPlacement> placements =
          PlaceWith(waiting_job, slots.first(count));
      if (placements.empty()) {
        low = count + 1;
      } else {
        offer.placements = std::move(placements);
        high = count - 1;
      }
    }
    for (const TaskPlacement& placement : offer.placements) {
      if (const Slot* slot = NewSlot(*placement.node)) {
        offer.price += slot->pool->price;
        ++offer.nodes;
      }
    }
    return offer;
  }

  std::vector<TaskPlacement> PlaceWith(const WaitingJob& waiting_job,
                                       std::span<const Slot* const> more) {
    const std::vector<const NodeGroup*> barred =
        GroupsOwedToOthers(state_, waiting_job);
    for (const Slot* slot : more) Open(*slot);
    std::vector<TaskPlacement> placements = Place(
        state_, scratch_, waiting_job.demand(),
        [&](const Node& node) {
          return HasAll(node.labels, waiting_job.queue->node_labels) &&
                         !IsInAny(node, barred)
                     ? std::optional(FreeOn(node))
                     : std::nullopt;
        },
        mix_);
    for (const Slot* slot : more) Close(*slot);
    return placements;
  }

  // A pool's nodes have the same accounts, and a slot does not know them.
  bool SuitsAccount(const WaitingJob& waiting_job, const Node& node) const {
    const std::string& account = waiting_job.demand().account;
    if (account.empty() || !node.is_slot) return true;
    const Pool& pool = *Slot::Of(node)->pool;
    return !pool.missing_accounts.contains(account) &&
           std::ranges::none_of(pool.machines, [&](const auto& machine) {
             const auto sibling = state_.nodes.find(machine.first);
             return sibling != state_.nodes.end() &&
                    sibling->second.health.knows_accounts &&
                    sibling->second.LacksAccount(account);
           });
  }

  void Take(JobId id, std::span<const TaskPlacement> placements) {
    const bool awaits = std::ranges::any_of(
        placements,
        [](const TaskPlacement& placement) { return placement.node->is_slot; });
    const bool is_first = !growth_.awaited.contains(id);
    for (const auto& [node, part] : placements) {
      if (const Slot* slot = NewSlot(*node)) growth_.to_start.push_back(slot);
      Use(*node, part);
      if (awaits) growth_.counted_on.insert(node->info.name);
      if (is_first && node->is_slot)
        growth_.awaited[id].push_back(node->info.name);
    }
  }

  // Null unless it is a free slot that the plan has not taken.
  const Slot* NewSlot(const Node& node) const {
    const Slot* slot = Slot::Of(node);
    return slot != nullptr && slot->IsFree() && !left_.contains(slot) ? slot
                                                                      : nullptr;
  }

  Resources FreeOn(const Node& node) const {
    if (const auto left = left_.find(&node); left != left_.end())
      return left->second;
    Resources resources = what_if_.FreeOn(node);
    return resources &= node.free;
  }

  void Use(const Node& node, const Resources& part) {
    Resources resources = FreeOn(node);
    Close(node);
    left_[&node] = resources -= part;
    Open(node);
  }

  FreeCapacity FreeCapacityOf(const Node& node) const {
    const auto left = left_.find(&node);
    return FreeCapacity::Of(left == left_.end() ? node.free : left->second);
  }
  void Open(const Node& node) {
    scratch_.open[FreeCapacityOf(node)].insert(&node);
  }
  void Close(const Node& node) { scratch_.Unlist(node, FreeCapacityOf(node)); }

  const ClusterState& state_;
  const WorkloadMix& mix_;
  Pass& pass_;
  WhatIfState what_if_;
  // The nodes that take work or will, by what the plan leaves of them.
  NodeGroup scratch_;
  absl::flat_hash_map<const Node*, Resources> left_;  // For look-ups only.
  std::vector<std::deque<const Slot*>> free_;  // The cheapest pool's first.
  Growth growth_;
};

}  // namespace

Growth PlanGrowth(const ClusterState& state, const WaitingLines& lines,
                  const WorkloadMix& mix, Pass& pass) {
  if (state.waiting.empty() ||
      std::ranges::none_of(state.AllNodes().slots, [](const Slot* slot) {
        return slot->MayBecomeNode();
      }))
    return {};
  return GrowthPlanner(state, mix, pass).Plan(lines);
}

std::vector<const Slot*> FreeSlotsOf(const Pool& pool) {
  std::vector<const Slot*> slots;
  for (const Slot& slot : pool.slots) {
    if (slot.IsFree()) slots.push_back(&slot);
  }
  std::ranges::stable_sort(slots, {}, &Slot::failures);
  return slots;
}

bool CouldUse(const Queue& queue, const Demand& demand, const Slot& slot) {
  return HasAll(slot.labels, queue.node_labels) &&
         Fits(demand,
              HasFlexibleNodeCount(demand)
                  ? 1
                  : demand.gpus / std::max(demand.nodes, 1),
              slot, slot.usable);
}

}  // namespace muster::scheduler
