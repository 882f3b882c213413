#include "scheduler/policy/pass.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "scheduler/policy/timeline.h"

namespace muster::scheduler {
namespace {

bool WantSameNodes(const Contender& a, const Contender& b) {
  const auto wants = [](const Demand& demand) {
    return std::tuple_cat(
        std::tuple(demand.gpus > 0),
        std::tie(demand.gpu_model, demand.gpu_memory_bytes, demand.node_labels,
                 demand.only_nodes, demand.avoid_nodes, demand.runtimes,
                 demand.account));
  };
  return a.queue == b.queue && wants(a.demand()) == wants(b.demand());
}

bool Covers(const Reservation& reservation, const Limit& limit) {
  return std::ranges::any_of(reservation.limits, [&](const Limit& kept) {
    return kept.IsSameAs(limit);
  });
}

std::string WordsForVictim(const Contender& contender,
                           const Clearance::Victim& victim) {
  const Running& running = *victim.running;
  std::string cause = "which had had much less GPU time";
  if (victim.is_reclaimed) {
    cause = absl::StrCat("to give the queue ", contender.queue->name,
                         " its guaranteed GPUs back");
  } else if (running.job->spec->priority < contender.spec->priority) {
    cause = "which has a higher priority";
  } else if (YieldsTo(running, contender)) {
    cause = "in whose reserved room it ran";
  } else if (contender.overdue) {
    cause = "which had waited too long";
  }
  return absl::StrCat("preempted for job ", Number(contender.id), ", ", cause);
}

}  // namespace

Pass::Decision Pass::Decide(const Contender& contender) {
  if (IsHopeless(contender)) return {};
  Decision decision = DecideByReservationsMade(contender);
  if (decision.kind == Decision::Kind::kWait || unreserved_.empty())
    return decision;
  MakeReservations();
  return DecideByReservationsMade(contender);
}

bool Pass::IsHopeless(const Contender& contender) {
  const JobSpec& spec = *contender.spec;
  const auto [entry, is_new] =
      hopeless_.try_emplace({contender.queue->name, spec.demand, spec.priority,
                             spec.preemptible, contender.level});
  if (is_new || contender.overdue) return false;
  if (!entry->second) {
    const JobSpec brief = {.priority = spec.priority,
                           .demand = spec.demand,
                           .time_limit = absl::Nanoseconds(1),
                           .preemptible = spec.preemptible};
    const User nobody;
    entry->second = DecideByReservationsMade({.spec = &brief,
                                              .queue = contender.queue,
                                              .user = &nobody,
                                              .level = contender.level})
                        .kind == Decision::Kind::kWait;
  }
  return *entry->second && !tenants_.AnyYieldsTo(contender.id) &&
         std::ranges::none_of(reservations_, [&](const Reservation& own) {
           return own.holder.id == contender.id;
         });
}

Pass::Decision Pass::DecideByReservationsMade(
    const Contender& contender) const {
  const Reserved at_most = MostOfReserved(contender);
  const Limits limits = LimitsFor(contender, at_most);
  const std::optional<Limit> passed = FirstPassed(limits);
  if (!passed) {
    std::vector<Spot> spots = PlaceNow(contender, Reserved::kRespect);
    if (spots.empty() && at_most == Reserved::kUse && !kept_.empty())
      spots = PlaceNow(contender, Reserved::kUse);
    if (!spots.empty())
      return {.kind = Decision::Kind::kStart,
              .where = {.spots = spots},
              .yields_to = HoldersInTheWay(contender, spots)};
  }
  if (passed && passed->CountsJobs()) return {};

  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, contender);
  std::optional<Clearance> clearance =
      PlanClearance(state_, sketch_, contender, limits, tenants_,
                    [&](const Node& node, Room& room) {
                      return Restrict(contender, at_most, barred, node, room);
                    });
  if (!clearance) return {};
  return {.kind = Decision::Kind::kClear,
          .where = *clearance,
          .yields_to = HoldersInTheWay(contender, clearance->spots)};
}

void Pass::Start(const Contender& contender, const Decision& decision,
                 Policy::Actions& actions) {
  hopeless_.clear();
  for (const auto& [node, part] : decision.where.spots) {
    const auto kept = kept_.find(node);
    if (kept != kept_.end() &&
        Binds(reservations_[kept->second.reservation], contender) &&
        kept->second.spare.Holds(part))
      kept->second.spare -= part;
  }
  actions.Start(contender.id,
                GrantsFor(contender.demand(), decision.where.spots),
                {decision.yields_to, contender.overdue});
}

void Pass::Clear(const Contender& contender, const Decision& decision,
                 Policy::Actions& actions) {
  hopeless_.clear();
  claims_[contender.id].yields_to = decision.yields_to;
  std::vector<JobId>& leaving = claims_[contender.id].leaving;
  for (const Clearance::Victim& victim : decision.where.victims) {
    sketch_.Release(*victim.running);
    leaving.push_back(victim.running->job->id);
    if (!IsLeaving(*victim.running))
      actions.Preempt(leaving.back(), WordsForVictim(contender, victim));
  }
  sketch_.Take(contender, decision.where.spots);
  actions.Promise(contender.id);
}

void Pass::MakeReservations() {
  for (const Contender& contender : std::exchange(unreserved_, {}))
    Reserve(contender);
}

void Pass::Reserve(const Contender& contender) {
  const std::optional<Limit> passed =
      FirstPassed(LimitsFor(contender, MostOfReserved(contender)));
  const bool is_second =
      std::ranges::any_of(reservations_, [&](const Reservation& earlier) {
        return (passed ? Covers(earlier, *passed)
                       : !earlier.nodes.empty() &&
                             WantSameNodes(earlier.holder, contender)) &&
               Precedes(earlier, contender);
      });
  if (is_second || (passed && passed->CountsJobs())) return;
  Reservation reservation = {
      .holder = contender,
      .borrows = !IsWithinGuarantee(state_, sketch_, contender),
      .limits = LimitsOn(state_, contender)};
  // What can never start holds nobody back.
  if (std::ranges::any_of(reservation.limits, [](const Limit& limit) {
        return limit.need > limit.cap;
      }))
    return;

  const auto end_of = [&](const Running& running) {
    return ClearedBy(state_, sketch_, contender, running);
  };
  Timeline timeline(state_, sketch_, end_of);
  if (passed) {
    if (!FitsWhenEmpty(contender.group(), contender.demand(), NodeSet::kOpen))
      return;
    reservation.limits = {*std::ranges::find_if(
        reservation.limits,
        [&](const Limit& limit) { return limit.IsSameAs(*passed); })};
    reservation.start = timeline.Earliest(reservation.limits.front());
  } else {
    std::optional<Timeline::Booking> booking =
        timeline.Earliest(contender.demand(), NodesToReserveAmong(contender));
    if (!booking) return;
    reservation.start = booking->start;
    for (size_t rank = 0; rank < booking->spots.size(); ++rank)
      kept_[reservation.nodes.emplace_back(booking->spots[rank].node)] = {
          reservations_.size(), booking->spare[rank]};
  }
  reservations_.push_back(std::move(reservation));
}

std::vector<const Node*> Pass::NodesToReserveAmong(const Contender& contender) {
  std::vector<const Node*> unusual =
      NodesExposedTo(state_, sketch_, contender, tenants_);
  std::ranges::copy(sketch_.nodes(), std::back_inserter(unusual));
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, contender);
  // It takes over those whose reservation does not bind it.
  const auto is_open = [&](const Node& node) {
    const auto kept = kept_.find(&node);
    return !IsInAny(node, barred) &&
           (kept == kept_.end() ||
            !Precedes(reservations_[kept->second.reservation], contender));
  };
  return openings_.Shortlist(state_, contender.group(), contender.demand(),
                             std::move(unusual), is_open);
}

std::optional<Room> Pass::RoomFor(const Contender& contender,
                                  const Node& node) const {
  Room room = sketch_.RoomOn(node);
  return Restrict(contender, Reserved::kRespect,
                  GroupsOwedToOthers(state_, contender), node,
                  room &= node.free)
             ? std::optional(room)
             : std::nullopt;
}

const Reservation* Pass::ReservationBefore(const Contender& contender) const {
  Pass without = *this;
  without.reservations_.clear();
  without.kept_.clear();

  const std::vector<Spot> spots =
      without.DecideByReservationsMade(contender).where.spots;
  const std::vector<JobId> holders =
      spots.empty() ? std::vector<JobId>() : HoldersInTheWay(contender, spots);
  for (const Reservation& reservation : reservations_) {
    if (reservation.holder.id == contender.id) break;
    if (std::ranges::count(holders, reservation.holder.id) > 0 ||
        (!reservation.nodes.empty() &&
         WantSameNodes(reservation.holder, contender) &&
         Precedes(reservation, contender)))
      return &reservation;
  }
  return nullptr;
}

bool Pass::Binds(const Reservation& reservation,
                 const Contender& contender) const {
  if (reservation.holder.id == contender.id) return false;
  const absl::Duration stay = LongestStay(*contender.spec);
  const bool is_backfill = reservation.start == absl::InfiniteDuration()
                               ? stay - contender.spec->grace <= kBlindBackfill
                               : state_.now.steady + stay <= reservation.start;
  return !is_backfill && Precedes(reservation, contender);
}

bool Pass::Precedes(const Reservation& reservation,
                    const Contender& contender) const {
  const Contender& holder = reservation.holder;
  const bool is_owed = IsWithinGuarantee(state_, sketch_, contender);
  if (&state_.ShareOf(*holder.queue) != &state_.ShareOf(*contender.queue))
    return !reservation.borrows || !is_owed;
  // A job that is wider than the guarantee must not keep its own queue from
  // that.
  const bool must_borrow =
      state_.guaranteed_milligpus > 0 &&
      holder.demand().Milligpus() > state_.GuaranteeOf(*holder.queue);
  return holder.spec->priority >= contender.spec->priority &&
         !(must_borrow && is_owed);
}

bool Pass::Restrict(const Contender& contender, Reserved reserved,
                    std::span<const NodeGroup* const> barred, const Node& node,
                    Room& room) const {
  if (IsInAny(node, barred)) return false;
  if (reserved == Reserved::kUse) return true;
  if (const auto kept = kept_.find(&node);
      kept != kept_.end() &&
      Binds(reservations_[kept->second.reservation], contender))
    room &= kept->second.spare;
  return true;
}

Limit Pass::LessReserved(Limit limit, const Contender& contender) const {
  for (const Reservation& reservation : reservations_) {
    for (const Limit& kept : reservation.limits) {
      if (kept.IsSameAs(limit) && Binds(reservation, contender))
        limit.cap -= kept.need;
    }
  }
  return limit;
}

Limits Pass::LimitsFor(const Contender& contender, Reserved reserved) const {
  Limits limits = LimitsOn(state_, contender);
  for (Limit& limit : limits) {
    // Nobody is preempted to get under a count of jobs.
    if (reserved == Reserved::kRespect || limit.CountsJobs())
      limit = LessReserved(limit, contender);
  }
  return limits;
}

std::optional<Limit> Pass::FirstPassed(const Limits& limits) const {
  for (const Limit& limit : limits) {
    if (std::max(limit.Used(), limit.WillBeUsed(sketch_)) + limit.need >
        limit.cap)
      return limit;
  }
  return std::nullopt;
}

std::vector<Spot> Pass::PlaceNow(const Contender& contender,
                                 Reserved reserved) const {
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, contender);
  const auto view = [&](const Node& node) {
    Room room = sketch_.RoomOn(node);
    return Restrict(contender, reserved, barred, node, room &= node.free)
               ? std::optional(std::move(room))
               : std::nullopt;
  };
  return Place(state_, contender.group(), contender.demand(), view, mix_,
               contender.job == nullptr ? Preferences()
                                        : Preferences::Of(*contender.job));
}

std::vector<JobId> Pass::HoldersInTheWay(const Contender& contender,
                                         std::span<const Spot> spots) const {
  std::vector<JobId> holders = contender.yields_to;
  if (reservations_.empty()) return holders;
  const std::optional<Limit> passed =
      FirstPassed(LimitsFor(contender, Reserved::kRespect));
  for (const Reservation& reservation : reservations_) {
    const bool takes_its_room =
        std::ranges::any_of(spots, [&](const Spot& spot) {
          const auto kept = kept_.find(spot.node);
          return kept != kept_.end() &&
                 &reservations_[kept->second.reservation] == &reservation &&
                 !kept->second.spare.Holds(spot.part);
        });
    if ((takes_its_room || (passed && Covers(reservation, *passed))) &&
        Binds(reservation, contender) &&
        std::ranges::count(holders, reservation.holder.id) == 0)
      holders.push_back(reservation.holder.id);
  }
  return holders;
}

}  // namespace muster::scheduler
