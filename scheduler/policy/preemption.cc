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

using CandidatesByNode = std::span<const NodeCandidates* const>;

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
      std::max(0.1, static_cast<double>(job.milligpus()) / kWholeGpu);
  return std::ldexp(std::sqrt(gpus), -job.level) *
         (1 + absl::FDivDuration(unsaved, absl::Minutes(10)));
}

// Within a priority it takes a lower level of service, or being overdue; both
// change slowly, so two jobs never take turns in quick succession.
bool RanksAbove(const WaitingJob& waiting_job, const PreemptionClass& job) {
  if (job.priority != waiting_job.spec->priority)
    return job.priority < waiting_job.spec->priority;
  return !job.is_protected &&
         (waiting_job.overdue || job.level > waiting_job.level);
}

// Whether the waiting job goes so far before the job that it may preempt it,
// guarantees aside.
bool Outranks(const WaitingJob& waiting_job, const Stoppable& job) {
  if (job.is_filler && YieldsTo(*job.running, waiting_job)) return true;
  if (!RanksAbove(waiting_job, job)) return false;
  if (job.priority < waiting_job.spec->priority ||
      job.running->user != waiting_job.user || waiting_job.overdue)
    return true;
  // Nobody gains by throwing their own work away, or by taking turns within an
  // array.
  const std::optional<Element>& element = job.running->job->element;
  return job.has_checkpoint &&
         !(element && waiting_job.job->element &&
           element->array == waiting_job.job->element->array);
}

bool IsForeign(const ClusterState& state, const WaitingJob& waiting_job,
               const Stoppable& job) {
  return job.share != &state.ShareOf(*waiting_job.queue) &&
         job.milligpus() > 0 && !job.is_extra;
}

// What the job's share holds beyond its guarantee.
int64_t SurplusOf(const ClusterState& state, const WhatIfState& what_if,
                  const PreemptionClass& job) {
  return job.share->base_milligpus +
         what_if.ChangeOf(*job.share).base_milligpus -
         state.GuaranteeOf(*job.queue);
}

// Whether it may run anywhere, and is on nodes that are guaranteed to the
// waiting job's queue.
bool BorrowsTiedNodes(const ClusterState& state, const WaitingJob& waiting_job,
                      const PreemptionClass& job) {
  return waiting_job.queue->gpus && &waiting_job.group() != &state.AllNodes() &&
         job.queue->group == &state.AllNodes();
}

// With `reclaims`, the waiting job is within its guarantee.
bool MayStop(const ClusterState& state, const WhatIfState& what_if,
             const WaitingJob& waiting_job, bool reclaims,
             const Stoppable& job) {
  if (job.is_leaving || job.is_extra) return true;
  if (!IsForeign(state, waiting_job, job) ||
      YieldsTo(*job.running, waiting_job))
    return Outranks(waiting_job, job);
  const int64_t surplus = SurplusOf(state, what_if, job);
  // One borrower must not push another's queue below its guarantee, which would
  // only take the room back.
  if (!reclaims)
    return surplus >= job.milligpus() && Outranks(waiting_job, job);
  return surplus > 0 || BorrowsTiedNodes(state, waiting_job, job);
}

// One try at clearing room, on a what-if state of its own.
class PreemptionPlanner {
 public:
  PreemptionPlanner(const ClusterState& state, const WhatIfState& what_if,
                    const WaitingJob& waiting_job, Restriction restrict,
                    bool reclaims)
      : state_(state),
        before_(what_if),
        what_if_(what_if),
        waiting_job_(waiting_job),
        restrict_(restrict),
        reclaims_(reclaims) {}

  bool FreeLimit(const Limit& limit);
  // Those that are worth a look, given the nodes that may have victims.
  std::vector<const NodeCandidates*> Shortlist(
      PreemptionIndex& preemption_index, std::vector<const Node*> nodes) const;
  bool FreeNodes(const std::vector<int>& counts,
                 CandidatesByNode candidates_by_node);
  // The most GPUs that each node could give.
  std::vector<int> MostGpusOf(CandidatesByNode candidates_by_node) const;
  // Spares the victims that turn out not to be needed, the dearest first.
  PreemptionPlan Finish(const Limits& limits);

 private:
  struct Pick {
    Stoppable job;
    Cost cost;
    const Resources* held = nullptr;
  };
  using Picks = absl::InlinedVector<Pick, 8>;
  struct Offer {
    Cost cost;
    Picks picks;
  };

  // Unset if it may not be stopped. `picks` are about to be, too.
  std::optional<Cost> PriceOf(const Stoppable& job,
                              std::span<const Pick> picks) const;
  std::optional<Offer> OfferOf(const NodeCandidates& candidates,
                               int gpus) const;
  bool FitsIn(const Node& node, Resources resources, int gpus) const {
    return restrict_(node, resources) &&
           Fits(waiting_job_.demand(), gpus, node, resources);
  }
  void Take(const Pick& pick) {
    what_if_.Release(pick.job.portion());
    picks_.push_back(pick);
  }

  const ClusterState& state_;
  const WhatIfState& before_;
  WhatIfState what_if_;
  const WaitingJob& waiting_job_;

  Restriction restrict_;
  const bool reclaims_;
  std::vector<Pick> picks_;
  std::vector<std::pair<const Node*, int>> chosen_;  // With their GPUs.
};

std::optional<Cost> PreemptionPlanner::PriceOf(
    const Stoppable& job, std::span<const Pick> picks) const {
  const Running& running = *job.running;

  if (!MayStop(state_, before_, waiting_job_, reclaims_, job) ||
      what_if_.IsReleased(job.portion()))
    return std::nullopt;
  if (job.is_leaving) return Cost();
  // The more GPUs a job has, the less each of them speeds it up.
  if (job.is_extra)
    return Cost{.priority = INT_MIN + 1,
                .damage = kWholeGpu / static_cast<double>(running.milligpus)};

  Cost cost = {.priority = job.priority, .damage = DamageTo(state_, job)};
  if (!IsForeign(state_, waiting_job_, job) || YieldsTo(running, waiting_job_))
    return cost;

  int64_t surplus = SurplusOf(state_, what_if_, job);
  for (const Pick& pick : picks)
    surplus -= pick.job.share == job.share && !pick.job.is_extra
                   ? pick.job.milligpus()
                   : 0;
  if (!reclaims_ && surplus < job.milligpus()) return std::nullopt;
  cost.beyond_surplus = surplus <= 0 ? 1 : 0;
  return cost;
}

bool PreemptionPlanner::FreeLimit(const Limit& limit) {
  const auto missing = [&] {
    return limit.WillBeUsed(what_if_) + limit.need - limit.cap;
  };
  if (missing() <= 0) return true;
  std::vector<Pick> options;
  const auto consider = [&](const Running& running) {
    for (const Portion portion : {Portion{&running}, {&running, true}}) {
      const std::optional<Stoppable> job = limit.HeldBy(state_, portion) > 0
                                               ? AsStoppable(state_, portion)
                                               : std::nullopt;
      if (const std::optional<Cost> cost =
              job ? PriceOf(*job, {}) : std::nullopt)
        options.push_back({*job, *cost});
    }
  };
  if (limit.Used() > limit.account->firm_milligpus) {
    for (const auto& [id, running] : state_.running) consider(running);
  } else {
    for (const JobId id : state_.stopping) consider(state_.running.at(id));
  }
  std::ranges::stable_sort(options, {}, [&](const Pick& pick) {
    return pick.cost.Times(
        1.0 / static_cast<double>(std::min(pick.job.milligpus(), limit.need)));
  });
  for (const Pick& pick : options) {
    if (missing() > 0 && PriceOf(pick.job, {})) Take(pick);
  }
  return missing() <= 0;
}

std::vector<const NodeCandidates*> PreemptionPlanner::Shortlist(
    PreemptionIndex& preemption_index, std::vector<const Node*> nodes) const {
  std::ranges::copy(what_if_.nodes(), std::back_inserter(nodes));
  // What is free was not enough by itself, or the job would have started.
  if (nodes.empty()) return {};
  const Demand& demand = waiting_job_.demand();
  const NodeGroup& group = waiting_job_.group();
  const bool each_has_gpus = demand.gpus >= std::max(demand.nodes, 1);
  for (auto alike = group.open.lower_bound(
           {.milligpus = each_has_gpus ? demand.gpu_share : 0});
       alike != group.open.end(); ++alike)
    nodes.insert(nodes.end(), alike->second.begin(), alike->second.end());
  return preemption_index.Of(state_, group, nodes);
}

std::optional<PreemptionPlanner::Offer> PreemptionPlanner::OfferOf(
    const NodeCandidates& candidates, int gpus) const {
  const Node& node = *candidates.node;
  const Demand& demand = waiting_job_.demand();
  Resources resources = what_if_.FreeOn(node);
  // This much is quick, and rules out most nodes.
  int most_milligpus = resources.Milligpus();
  for (const auto& [job, held] : candidates.jobs)
    most_milligpus += MayStop(state_, before_, waiting_job_, reclaims_, job)
                          ? held.Milligpus()
                          : 0;
  if (most_milligpus < gpus * demand.gpu_share) return std::nullopt;
  Offer offer;
  while (!FitsIn(node, resources, gpus)) {
    const int missing =
        std::max(1, (gpus * demand.gpu_share) - resources.Milligpus());
    std::optional<Pick> best;
    Cost best_rate;
    for (const auto& [job, held] : candidates.jobs) {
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
    resources += *best->held;
    offer.picks.push_back(*best);
  }
  for (auto pick = offer.picks.end(); pick != offer.picks.begin();) {
    Resources without = resources;
    without -= *(--pick)->held;
    if (FitsIn(node, without, gpus)) {
      resources = without;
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

std::vector<int> PreemptionPlanner::MostGpusOf(
    CandidatesByNode candidates_by_node) const {
  std::vector<int> most;
  if (!HasFlexibleNodeCount(waiting_job_.demand())) return most;
  for (const NodeCandidates* candidates : candidates_by_node) {
    const Node* node = candidates->node;
    Resources resources = what_if_.FreeOn(*node);
    for (const auto& [job, held] : candidates->jobs) {
      if (PriceOf(job, {})) resources += held;
    }
    if (restrict_(*node, resources))
      most.push_back(MostGpus(waiting_job_.demand(), *node, resources));
  }
  return most;
}

bool PreemptionPlanner::FreeNodes(const std::vector<int>& counts,
                                  CandidatesByNode candidates_by_node) {
  absl::flat_hash_map<const Node*, size_t> places;  // Of those not yet chosen.
  places.reserve(candidates_by_node.size());
  for (size_t place = 0; place < candidates_by_node.size(); ++place)
    places[candidates_by_node[place]->node] = place;
  // A heap, with the cheapest on top. An entry holds while `costs` agrees.
  std::vector<std::pair<Cost, size_t>> bids;
  std::vector<std::optional<Cost>> costs(candidates_by_node.size());
  const auto record = [&](size_t place, const std::optional<Offer>& offer) {
    costs[place] = offer ? std::optional(offer->cost) : std::nullopt;
    if (!offer) return;
    bids.emplace_back(offer->cost, place);
    std::ranges::push_heap(bids, std::greater());
  };
  const auto appraise = [&](const Node* node, int gpus) {
    if (const auto place = places.find(node); place != places.end())
      record(place->second, OfferOf(*candidates_by_node[place->second], gpus));
  };
  std::optional<int> appraised_gpus;
  while (chosen_.size() < counts.size()) {
    const int gpus = counts[chosen_.size()];
    if (std::exchange(appraised_gpus, gpus) != gpus) {
      bids.clear();
      for (const NodeCandidates* candidates : candidates_by_node)
        appraise(candidates->node, gpus);
    }
    if (bids.empty()) return false;
    std::ranges::pop_heap(bids, std::greater());
    const auto [cost, place] = bids.back();
    bids.pop_back();
    if (costs[place] != cost) continue;
    const NodeCandidates& candidates = *candidates_by_node[place];
    // The victims so far may have used up a queue's surplus.
    const std::optional<Offer> offer = OfferOf(candidates, gpus);
    if (!offer || offer->cost > cost) {
      record(place, offer);
      continue;
    }
    costs[place].reset();
    places.erase(candidates.node);
    chosen_.emplace_back(candidates.node, gpus);
    for (const Pick& pick : offer->picks) Take(pick);
    for (const Pick& pick : offer->picks) {
      for (const Node* node : pick.job.running->nodes) appraise(node, gpus);
    }
  }
  return true;
}

PreemptionPlan PreemptionPlanner::Finish(const Limits& limits) {
  const absl::flat_hash_map<const Node*, int> gpus_on(chosen_.begin(),
                                                      chosen_.end());
  const auto still_fits = [&](const Node* node) {
    const auto gpus = gpus_on.find(node);
    return gpus == gpus_on.end() ||
           FitsIn(*node, what_if_.FreeOn(*node), gpus->second);
  };
  const auto still_holds = [&](const Limit& limit) {
    return limit.WillBeUsed(what_if_) + limit.need <= limit.cap;
  };
  PreemptionPlan plan;
  std::ranges::stable_sort(picks_, std::greater(), &Pick::cost);
  for (const Pick& pick : picks_) {
    what_if_.Restore(pick.job.portion());
    if (std::ranges::all_of(limits, still_holds) &&
        std::ranges::all_of(pick.job.running->nodes, still_fits))
      continue;
    what_if_.Release(pick.job.portion());
    plan.victims.push_back(
        {pick.job.portion(),
         reclaims_ && IsForeign(state_, waiting_job_, pick.job)});
  }
  for (const auto& [node, gpus] : chosen_) {
    Resources resources = what_if_.FreeOn(*node);
    restrict_(*node, resources);
    plan.placements.push_back(
        {node, LeastPartSparing(waiting_job_.demand(), gpus, *node, resources,
                                node->free)});
  }
  return plan;
}

std::optional<PreemptionPlan> TryClearing(
    PreemptionPlanner planner, const Demand& demand, const Limits& limits,
    PreemptionIndex& preemption_index,
    const std::vector<const Node*>& exposed) {
  for (const Limit& limit : limits) {
    if (!planner.FreeLimit(limit)) return std::nullopt;
  }
  const std::vector<const NodeCandidates*> candidates_by_node =
      planner.Shortlist(preemption_index, exposed);
  for (const std::vector<int>& counts :
       Splits(demand, planner.MostGpusOf(candidates_by_node))) {
    if (PreemptionPlanner trial = planner;
        trial.FreeNodes(counts, candidates_by_node))
      return trial.Finish(limits);
  }
  return std::nullopt;
}

}  // namespace

bool YieldsTo(const Running& running, const WaitingJob& waiting_job) {
  if (std::ranges::count(running.attempt().scheduling.yields_to,
                         waiting_job.id) == 0)
    return false;
  // That reservation is over if the waiting job has had an attempt since.
  const std::vector<Attempt>& attempts = waiting_job.job->attempts;
  return attempts.empty() ||
         attempts.back().place_time <= running.attempt().place_time;
}

std::vector<const Node*> NodesExposedTo(const ClusterState& state,
                                        const WhatIfState& what_if,
                                        const WaitingJob& waiting_job,
                                        PreemptionIndex& preemption_index) {
  // True wherever MayStop is, but for jobs that yield to the waiting job.
  const auto is_exposed = [&](const PreemptionClass& jobs) {
    return jobs.is_leaving || jobs.is_extra || RanksAbove(waiting_job, jobs) ||
           (jobs.share != &state.ShareOf(*waiting_job.queue) &&
            (SurplusOf(state, what_if, jobs) > 0 ||
             BorrowsTiedNodes(state, waiting_job, jobs)));
  };
  return preemption_index.NodesWith(state, waiting_job.group(), is_exposed,
                                    waiting_job.id);
}

absl::Duration ClearedBy(const ClusterState& state, const WhatIfState& what_if,
                         const WaitingJob& waiting_job,
                         const Portion& portion) {
  const std::optional<Stoppable> job = AsStoppable(state, portion);
  const absl::Duration end = LatestEnd(state, portion);
  if (!job || !MayStop(state, what_if, waiting_job,
                       IsWithinGuarantee(state, what_if, waiting_job), *job))
    return end;
  return std::min(end, state.now.steady + portion.running->job->spec->grace);
}

std::optional<PreemptionPlan> PlanPreemption(const ClusterState& state,
                                             const WhatIfState& what_if,
                                             const WaitingJob& waiting_job,
                                             const Limits& limits,
                                             PreemptionIndex& preemption_index,
                                             Restriction restrict) {
  const std::vector<const Node*> exposed =
      NodesExposedTo(state, what_if, waiting_job, preemption_index);
  const auto attempt = [&](bool reclaims, const Limits& bounds) {
    return TryClearing(
        PreemptionPlanner(state, what_if, waiting_job, restrict, reclaims),
        waiting_job.demand(), bounds, preemption_index, exposed);
  };
  if (IsWithinGuarantee(state, what_if, waiting_job))
    return attempt(/*reclaims=*/true, limits);
  if (std::optional<PreemptionPlan> plan = attempt(/*reclaims=*/false, limits))
    return plan;

  // Without some of its own share's jobs, it might be within the guarantee.
  const Limit guarantee = GuaranteeFor(state, waiting_job);
  const bool others_borrow = std::ranges::any_of(
      state.queues | std::views::values, [&](const Queue& queue) {
        return &state.ShareOf(queue) != guarantee.account &&
               state.ShareOf(queue).base_milligpus > state.GuaranteeOf(queue);
      });
  if (!others_borrow || guarantee.need == 0 || guarantee.need > guarantee.cap)
    return std::nullopt;
  Limits with_guarantee = limits;
  with_guarantee.push_back(guarantee);
  return attempt(/*reclaims=*/true, with_guarantee);
}

}  // namespace muster::scheduler
