#include "scheduler/policy/preemption.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "scheduler/policy/timeline.h"

namespace muster::scheduler {
namespace {

using Tenancies = std::span<const Tenancy* const>;

// Compared in order. A sum has the highest priority among its parts.
struct Cost {
  Cost& operator+=(const Cost& other) {
    beyond_surplus += other.beyond_surplus;
    priority = std::max(priority, other.priority);
    damage += other.damage;
    return *this;
  }
  Cost Times(double factor) const {
    return {beyond_surplus, priority, damage * factor};
  }
  auto operator<=>(const Cost&) const = default;

  // Victims that their queue could have kept, if they ran elsewhere.
  int beyond_surplus = 0;
  int priority = INT_MIN;
  double damage = 0;
};

double DamageTo(const ClusterState& state, const Stoppable& job) {
  const Running& running = *job.running;
  // A job that makes checkpoints is taken to make one in its grace.
  const absl::Duration unsaved = job.has_checkpoint
                                     ? absl::ZeroDuration()
                                     : state.now.steady - running.since;
  const double gpus =
      std::max(0.1, static_cast<double>(running.milligpus) / kWholeGpu);
  return std::ldexp(std::sqrt(gpus), -job.level) *
         (1 + absl::FDivDuration(unsaved, absl::Minutes(10)));
}

// Within a priority it takes a lower level of service, or being overdue; both
// change slowly, so two jobs never take turns in quick succession.
bool RanksAbove(const Contender& contender, const Exposure& job) {
  if (job.priority != contender.spec->priority)
    return job.priority < contender.spec->priority;
  return !job.is_protected &&
         (contender.overdue || job.level > contender.level);
}

// Whether the contender goes so far before the job that it may preempt it,
// guarantees aside.
bool Outranks(const Contender& contender, const Stoppable& job) {
  if (job.is_filler && YieldsTo(*job.running, contender)) return true;
  if (!RanksAbove(contender, job)) return false;
  if (job.priority < contender.spec->priority ||
      job.running->user != contender.user || contender.overdue)
    return true;
  // Nobody gains by throwing their own work away, or by taking turns within an
  // array.
  const std::optional<Element>& element = job.running->job->element;
  return job.has_checkpoint &&
         !(element && contender.job->element &&
           element->array == contender.job->element->array);
}

bool IsForeign(const ClusterState& state, const Contender& contender,
               const Stoppable& job) {
  return job.share != &state.ShareOf(*contender.queue) &&
         job.running->milligpus > 0;
}

// What the job's share holds beyond its guarantee.
int64_t SurplusOf(const ClusterState& state, const Sketch& sketch,
                  const Exposure& job) {
  return job.share->milligpus + sketch.ChangeOf(*job.share).milligpus -
         state.GuaranteeOf(*job.queue);
}

// Whether it may run anywhere, and is on nodes that are guaranteed to the
// contender's queue.
bool IsGuest(const ClusterState& state, const Contender& contender,
             const Exposure& job) {
  return contender.queue->gpus && &contender.group() != &state.AllNodes() &&
         job.queue->group == &state.AllNodes();
}

// With `reclaims`, the contender is within its guarantee.
bool MayStop(const ClusterState& state, const Sketch& sketch,
             const Contender& contender, bool reclaims, const Stoppable& job) {
  if (job.is_leaving) return true;
  if (!IsForeign(state, contender, job) || YieldsTo(*job.running, contender))
    return Outranks(contender, job);
  const int64_t surplus = SurplusOf(state, sketch, job);
  // One borrower must not push another's queue below its guarantee, which would
  // only take the room back.
  if (!reclaims)
    return surplus >= job.running->milligpus && Outranks(contender, job);
  return surplus > 0 || IsGuest(state, contender, job);
}

// One try at clearing room, on a sketch of its own.
class Clearer {
 public:
  Clearer(const ClusterState& state, const Sketch& sketch,
          const Contender& contender, Restriction restrict, bool reclaims)
      : state_(state),
        before_(sketch),
        sketch_(sketch),
        contender_(contender),
        restrict_(restrict),
        reclaims_(reclaims) {}

  bool FreeLimit(const Limit& limit);
  // Those that are worth a look, given the nodes that may have victims.
  std::vector<const Tenancy*> Shortlist(Tenants& tenants,
                                        std::vector<const Node*> nodes) const;
  bool FreeNodes(const std::vector<int>& counts, Tenancies tenancies);
  // The most GPUs that each node could give.
  std::vector<int> MostGpusOf(Tenancies tenancies) const;
  // Spares the victims that turn out not to be needed, the dearest first.
  Clearance Finish(const Limits& limits);

 private:
  struct Pick {
    Stoppable job;
    Cost cost;
    const Room* held = nullptr;
  };
  using Picks = absl::InlinedVector<Pick, 8>;
  struct Offer {
    Cost cost;
    Picks picks;
  };

  // Unset if it may not be stopped. `picks` are about to be, too.
  std::optional<Cost> PriceOf(const Stoppable& job,
                              std::span<const Pick> picks) const;
  std::optional<Offer> OfferOf(const Tenancy& tenancy, int gpus) const;
  bool FitsIn(const Node& node, Room room, int gpus) const {
    return restrict_(node, room) && Fits(contender_.demand(), gpus, node, room);
  }
  void Take(const Pick& pick) {
    sketch_.Release(*pick.job.running);
    picks_.push_back(pick);
  }

  const ClusterState& state_;
  const Sketch& before_;
  Sketch sketch_;
  const Contender& contender_;

  Restriction restrict_;
  const bool reclaims_;
  std::vector<Pick> picks_;
  std::vector<std::pair<const Node*, int>> chosen_;  // With their GPUs.
};

std::optional<Cost> Clearer::PriceOf(const Stoppable& job,
                                     std::span<const Pick> picks) const {
  const Running& running = *job.running;

  if (!MayStop(state_, before_, contender_, reclaims_, job) ||
      sketch_.IsReleased(running))
    return std::nullopt;
  if (job.is_leaving) return Cost();

  Cost cost = {.priority = job.priority, .damage = DamageTo(state_, job)};
  if (!IsForeign(state_, contender_, job) || YieldsTo(running, contender_))
    return cost;

  int64_t surplus = SurplusOf(state_, sketch_, job);
  for (const Pick& pick : picks)
    surplus -= pick.job.share == job.share ? pick.job.running->milligpus : 0;
  if (!reclaims_ && surplus < running.milligpus) return std::nullopt;
  cost.beyond_surplus = surplus <= 0 ? 1 : 0;
  return cost;
}

bool Clearer::FreeLimit(const Limit& limit) {
  const auto missing = [&] {
    return limit.WillBeUsed(sketch_) + limit.need - limit.cap;
  };
  if (missing() <= 0) return true;
  std::vector<Pick> options;
  const auto consider = [&](const Running& running) {
    const std::optional<Stoppable> job = limit.HeldBy(state_, running) > 0
                                             ? AsStoppable(state_, running)
                                             : std::nullopt;
    if (const std::optional<Cost> cost = job ? PriceOf(*job, {}) : std::nullopt)
      options.push_back({*job, *cost});
  };
  if (limit.Used() > limit.account->firm_milligpus) {
    for (const auto& [id, running] : state_.running) consider(running);
  } else {
    for (const JobId id : state_.stopping) consider(state_.running.at(id));
  }
  std::ranges::stable_sort(options, {}, [&](const Pick& pick) {
    return pick.cost.Times(1.0 / static_cast<double>(std::min(
                                     pick.job.running->milligpus, limit.need)));
  });
  for (const Pick& pick : options) {
    if (missing() > 0 && PriceOf(pick.job, {})) Take(pick);
  }
  return missing() <= 0;
}

std::vector<const Tenancy*> Clearer::Shortlist(
    Tenants& tenants, std::vector<const Node*> nodes) const {
  std::ranges::copy(sketch_.nodes(), std::back_inserter(nodes));
  // What is free was not enough by itself, or the job would have started.
  if (nodes.empty()) return {};
  const Demand& demand = contender_.demand();
  const NodeGroup& group = contender_.group();
  const bool each_has_gpus = demand.gpus >= std::max(demand.nodes, 1);
  for (auto alike = group.open.lower_bound(
           {.milligpus = each_has_gpus ? demand.gpu_share : 0});
       alike != group.open.end(); ++alike)
    nodes.insert(nodes.end(), alike->second.begin(), alike->second.end());
  return tenants.Of(state_, group, nodes);
}

std::optional<Clearer::Offer> Clearer::OfferOf(const Tenancy& tenancy,
                                               int gpus) const {
  const Node& node = *tenancy.node;
  const Demand& demand = contender_.demand();
  Room room = sketch_.RoomOn(node);
  // This much is quick, and rules out most nodes.
  int most_milligpus = room.Milligpus();
  for (const auto& [job, held] : tenancy.tenants)
    most_milligpus += MayStop(state_, before_, contender_, reclaims_, job)
                          ? held.Milligpus()
                          : 0;
  if (most_milligpus < gpus * demand.gpu_share) return std::nullopt;
  Offer offer;
  while (!FitsIn(node, room, gpus)) {
    const int missing =
        std::max(1, (gpus * demand.gpu_share) - room.Milligpus());
    std::optional<Pick> best;
    Cost best_rate;
    for (const auto& [job, held] : tenancy.tenants) {
      if (std::ranges::count(offer.picks, &held, &Pick::held) > 0) continue;
      const std::optional<Cost> cost = PriceOf(job, offer.picks);
      if (!cost) continue;
      const Cost rate =
          cost->Times(1.0 / std::clamp(held.Milligpus(), 1, missing));
      if (best && best_rate <= rate) continue;
      best = {job, *cost, &held};
      best_rate = rate;
    }
    if (!best) return std::nullopt;
    room += *best->held;
    offer.picks.push_back(*best);
  }
  for (auto pick = offer.picks.end(); pick != offer.picks.begin();) {
    Room without = room;
    without -= *(--pick)->held;
    if (FitsIn(node, without, gpus)) {
      room = without;
      pick = offer.picks.erase(pick);
    } else {
      // A gang that leaves may free several of the nodes that are needed.
      const auto nodes_of_use =
          std::min<int64_t>(std::ssize(pick->job.running->nodes),
                            demand.gpus / std::max(gpus, 1));
      offer.cost += pick->cost.Times(
          1.0 / static_cast<double>(std::max<int64_t>(nodes_of_use, 1)));
    }
  }
  return offer;
}

std::vector<int> Clearer::MostGpusOf(Tenancies tenancies) const {
  std::vector<int> most;
  if (!IsElastic(contender_.demand())) return most;
  for (const Tenancy* tenancy : tenancies) {
    const Node* node = tenancy->node;
    Room room = sketch_.RoomOn(*node);
    for (const auto& [job, held] : tenancy->tenants) {
      if (PriceOf(job, {})) room += held;
    }
    if (restrict_(*node, room))
      most.push_back(MostGpus(contender_.demand(), *node, room));
  }
  return most;
}

bool Clearer::FreeNodes(const std::vector<int>& counts, Tenancies tenancies) {
  absl::flat_hash_map<const Node*, size_t> places;  // Of those not yet chosen.
  places.reserve(tenancies.size());
  for (size_t place = 0; place < tenancies.size(); ++place)
    places[tenancies[place]->node] = place;
  // A heap, with the cheapest on top. An entry holds while `costs` agrees.
  std::vector<std::pair<Cost, size_t>> bids;
  std::vector<std::optional<Cost>> costs(tenancies.size());
  const auto record = [&](size_t place, const std::optional<Offer>& offer) {
    costs[place] = offer ? std::optional(offer->cost) : std::nullopt;
    if (!offer) return;
    bids.emplace_back(offer->cost, place);
    std::ranges::push_heap(bids, std::greater());
  };
  const auto appraise = [&](const Node* node, int gpus) {
    if (const auto place = places.find(node); place != places.end())
      record(place->second, OfferOf(*tenancies[place->second], gpus));
  };
  std::optional<int> appraised_gpus;
  while (chosen_.size() < counts.size()) {
    const int gpus = counts[chosen_.size()];
    if (std::exchange(appraised_gpus, gpus) != gpus) {
      bids.clear();
      for (const Tenancy* tenancy : tenancies) appraise(tenancy->node, gpus);
    }
    if (bids.empty()) return false;
    std::ranges::pop_heap(bids, std::greater());
    const auto [cost, place] = bids.back();
    bids.pop_back();
    if (costs[place] != cost) continue;
    const Tenancy& tenancy = *tenancies[place];
    // The victims so far may have used up a queue's surplus.
    const std::optional<Offer> offer = OfferOf(tenancy, gpus);
    if (!offer || offer->cost > cost) {
      record(place, offer);
      continue;
    }
    costs[place].reset();
    places.erase(tenancy.node);
    chosen_.emplace_back(tenancy.node, gpus);
    for (const Pick& pick : offer->picks) Take(pick);
    for (const Pick& pick : offer->picks) {
      for (const Node* node : pick.job.running->nodes) appraise(node, gpus);
    }
  }
  return true;
}

Clearance Clearer::Finish(const Limits& limits) {
  const absl::flat_hash_map<const Node*, int> gpus_on(chosen_.begin(),
                                                      chosen_.end());
  const auto still_fits = [&](const Node* node) {
    const auto gpus = gpus_on.find(node);
    return gpus == gpus_on.end() ||
           FitsIn(*node, sketch_.RoomOn(*node), gpus->second);
  };
  const auto still_holds = [&](const Limit& limit) {
    return limit.WillBeUsed(sketch_) + limit.need <= limit.cap;
  };
  Clearance clearance;
  std::ranges::stable_sort(picks_, std::greater(), &Pick::cost);
  for (const Pick& pick : picks_) {
    sketch_.Restore(*pick.job.running);
    if (std::ranges::all_of(limits, still_holds) &&
        std::ranges::all_of(pick.job.running->nodes, still_fits))
      continue;
    sketch_.Release(*pick.job.running);
    clearance.victims.push_back(
        {pick.job.running,
         reclaims_ && IsForeign(state_, contender_, pick.job)});
  }
  for (const auto& [node, gpus] : chosen_) {
    Room room = sketch_.RoomOn(*node);
    restrict_(*node, room);
    clearance.spots.push_back(
        {node,
         LeastPartSparing(contender_.demand(), gpus, *node, room, node->free)});
  }
  return clearance;
}

std::optional<Clearance> TryClearing(Clearer clearer, const Demand& demand,
                                     const Limits& limits, Tenants& tenants,
                                     const std::vector<const Node*>& exposed) {
  for (const Limit& limit : limits) {
    if (!clearer.FreeLimit(limit)) return std::nullopt;
  }
  const std::vector<const Tenancy*> tenancies =
      clearer.Shortlist(tenants, exposed);
  for (const std::vector<int>& counts :
       Splits(demand, clearer.MostGpusOf(tenancies))) {
    if (Clearer trial = clearer; trial.FreeNodes(counts, tenancies))
      return trial.Finish(limits);
  }
  return std::nullopt;
}

}  // namespace

bool YieldsTo(const Running& running, const Contender& contender) {
  if (std::ranges::count(running.attempt().terms.yields_to, contender.id) == 0)
    return false;
  // That reservation is over if the contender has had an attempt since.
  const std::vector<Attempt>& attempts = contender.job->attempts;
  return attempts.empty() ||
         attempts.back().place_time <= running.attempt().place_time;
}

std::vector<const Node*> NodesExposedTo(const ClusterState& state,
                                        const Sketch& sketch,
                                        const Contender& contender,
                                        Tenants& tenants) {
  // True wherever MayStop is, but for jobs that yield to the contender.
  const auto is_exposed = [&](const Exposure& jobs) {
    return jobs.is_leaving || RanksAbove(contender, jobs) ||
           (jobs.share != &state.ShareOf(*contender.queue) &&
            (SurplusOf(state, sketch, jobs) > 0 ||
             IsGuest(state, contender, jobs)));
  };
  return tenants.NodesWith(state, contender.group(), is_exposed, contender.id);
}

absl::Duration ClearedBy(const ClusterState& state, const Sketch& sketch,
                         const Contender& contender, const Running& running) {
  const std::optional<Stoppable> job = AsStoppable(state, running);
  const absl::Duration end = LatestEnd(state, running);
  if (!job || !MayStop(state, sketch, contender,
                       IsWithinGuarantee(state, sketch, contender), *job))
    return end;
  return std::min(end, state.now.steady + running.job->spec->grace);
}

std::optional<Clearance> PlanClearance(const ClusterState& state,
                                       const Sketch& sketch,
                                       const Contender& contender,
                                       const Limits& limits, Tenants& tenants,
                                       Restriction restrict) {
  const std::vector<const Node*> exposed =
      NodesExposedTo(state, sketch, contender, tenants);
  const auto attempt = [&](bool reclaims, const Limits& bounds) {
    return TryClearing(Clearer(state, sketch, contender, restrict, reclaims),
                       contender.demand(), bounds, tenants, exposed);
  };
  if (IsWithinGuarantee(state, sketch, contender))
    return attempt(/*reclaims=*/true, limits);
  if (std::optional<Clearance> clearance = attempt(/*reclaims=*/false, limits))
    return clearance;

  // Without some of its own share's jobs, it might be within the guarantee.
  const Limit guarantee = GuaranteeFor(state, contender);
  const bool others_borrow = std::ranges::any_of(
      state.queues | std::views::values, [&](const Queue& queue) {
        return &state.ShareOf(queue) != guarantee.account &&
               state.ShareOf(queue).milligpus > state.GuaranteeOf(queue);
      });
  if (!others_borrow || guarantee.need == 0 || guarantee.need > guarantee.cap)
    return std::nullopt;
  Limits with_guarantee = limits;
  with_guarantee.push_back(guarantee);
  return attempt(/*reclaims=*/true, with_guarantee);
}

}  // namespace muster::scheduler
