#include "scheduler/policy/pass.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "scheduler/policy/fit.h"
#include "scheduler/policy/timeline.h"

namespace muster::scheduler {
namespace {

bool WantSameNodes(const WaitingJob& a, const WaitingJob& b) {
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

Interruption InterruptionOf(const WaitingJob& waiting_job,
                            const PreemptionPlan::Victim& victim) {
  const Running& running = *victim.portion.running;
  if (victim.portion.is_extra)
    return {
        Interruption::Kind::kResized,
        absl::StrCat("stopped to shrink, since job ", Number(waiting_job.id),
                     " needs ",
                     waiting_job.demand().gpus > 0 ? "GPUs" : "CPUs or memory",
                     " that it had borrowed")};
  std::string cause = "which had had much less GPU time";
  if (victim.is_reclaimed) {
    cause = absl::StrCat("to give the queue ", waiting_job.queue->name,
                         " its guaranteed GPUs back");
  } else if (running.job->spec->priority < waiting_job.spec->priority) {
    cause = "which has a higher priority";
  } else if (YieldsTo(running, waiting_job)) {
    cause = "in whose reserved room it ran";
  } else if (waiting_job.overdue) {
    cause = "which had waited too long";
  }
  return {
      Interruption::Kind::kPreempted,
      absl::StrCat("preempted for job ", Number(waiting_job.id), ", ", cause)};
}

}  // namespace

Pass::Decision Pass::Decide(const WaitingJob& waiting_job) {
  if (IsHopeless(waiting_job)) return {};
  Decision decision = DecideByReservationsMade(waiting_job);
  if (decision.kind == Decision::Kind::kWait || unreserved_.empty())
    return decision;
  MakeReservations();
  return DecideByReservationsMade(waiting_job);
}

bool Pass::IsHopeless(const WaitingJob& waiting_job) {
  const JobSpec& spec = *waiting_job.spec;
  const auto [entry, is_new] = hopeless_.try_emplace(
      {waiting_job.queue->name, spec.demand, spec.priority, spec.preemptible,
       waiting_job.level});
  if (is_new || waiting_job.overdue) return false;
  if (!entry->second) {
    const JobSpec brief = {.priority = spec.priority,
                           .demand = spec.demand,
                           .time_limit = absl::Nanoseconds(1),
                           .preemptible = spec.preemptible};
    const User nobody;
    entry->second = DecideByReservationsMade({.spec = &brief,
                                              .queue = waiting_job.queue,
                                              .user = &nobody,
                                              .level = waiting_job.level})
                        .kind == Decision::Kind::kWait;
  }
  return *entry->second && !preemption_index_.AnyYieldsTo(waiting_job.id) &&
         std::ranges::none_of(reservations_, [&](const Reservation& own) {
           return own.holder.id == waiting_job.id;
         });
}

Pass::Decision Pass::DecideByReservationsMade(
    const WaitingJob& waiting_job) const {
  const Reserved at_most = MostOfReserved(waiting_job);
  const Limits limits = LimitsFor(waiting_job, at_most);
  const std::optional<Limit> passed = FirstPassed(limits);
  if (!passed) {
    std::vector<TaskPlacement> placements =
        PlaceNow(waiting_job, Reserved::kRespect);
    if (placements.empty() && at_most == Reserved::kUse && !kept_.empty())
      placements = PlaceNow(waiting_job, Reserved::kUse);
    if (!placements.empty())
      return {.kind = Decision::Kind::kStart,
              .where = {.placements = placements},
              .yields_to = HoldersInTheWay(waiting_job, placements)};
  }
  if (passed && passed->CountsJobs()) return {};

  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, waiting_job);
  std::optional<PreemptionPlan> plan = PlanPreemption(
      state_, what_if_, waiting_job, limits, preemption_index_,
      [&](const Node& node, Resources& resources) {
        return Restrict(waiting_job, at_most, barred, node, resources);
      });
  if (!plan) return {};
  return {.kind = Decision::Kind::kClear,
          .where = *plan,
          .yields_to = HoldersInTheWay(waiting_job, plan->placements)};
}

void Pass::Start(const WaitingJob& waiting_job, const Decision& decision,
                 Policy::Actions& actions) {
  hopeless_.clear();
  for (const auto& [node, part] : decision.where.placements) {
    const auto kept = kept_.find(node);
    if (kept != kept_.end() &&
        Binds(reservations_[kept->second.reservation], waiting_job) &&
        kept->second.spare.Holds(part))
      kept->second.spare -= part;
  }
  actions.Start(waiting_job.id,
                AllocationsFor(waiting_job.demand(), decision.where.placements),
                {decision.yields_to, waiting_job.overdue});
}

void Pass::Clear(const WaitingJob& waiting_job, const Decision& decision,
                 Policy::Actions& actions) {
  hopeless_.clear();
  claims_[waiting_job.id].yields_to = decision.yields_to;
  std::vector<JobId>& leaving = claims_[waiting_job.id].leaving;
  for (const PreemptionPlan::Victim& victim : decision.where.victims) {
    const JobId id = victim.portion.running->job->id;
    what_if_.Release(victim.portion);
    if (std::ranges::count(leaving, id) == 0) leaving.push_back(id);
    if (!IsLeaving(victim.portion))
      actions.Stop(id, InterruptionOf(waiting_job, victim));
  }
  for (const TaskPlacement& placement : decision.where.placements)
    claims_[waiting_job.id].nodes.push_back(placement.node);
  what_if_.Take(waiting_job, decision.where.placements);
  actions.Promise(waiting_job.id);
}

void Pass::MakeReservations() {
  for (const WaitingJob& waiting_job : std::exchange(unreserved_, {}))
    Reserve(waiting_job);
}

void Pass::Reserve(const WaitingJob& waiting_job) {
  const std::optional<Limit> passed =
      FirstPassed(LimitsFor(waiting_job, MostOfReserved(waiting_job)));
  const bool is_second =
      std::ranges::any_of(reservations_, [&](const Reservation& earlier) {
        return (passed ? Covers(earlier, *passed)
                       : !earlier.nodes.empty() &&
                             WantSameNodes(earlier.holder, waiting_job)) &&
               Precedes(earlier, waiting_job);
      });
  if (is_second || (passed && passed->CountsJobs())) return;
  Reservation reservation = {
      .holder = waiting_job,
      .borrows = !IsWithinGuarantee(state_, what_if_, waiting_job),
      .limits = LimitsOn(state_, waiting_job)};
  // What can never start holds nobody back.
  if (std::ranges::any_of(reservation.limits, [](const Limit& limit) {
        return limit.need > limit.cap;
      }))
    return;

  const auto end_of = [&](const Portion& portion) {
    return ClearedBy(state_, what_if_, waiting_job, portion);
  };
  Timeline timeline(state_, what_if_, end_of);
  if (passed) {
    if (!FitsWhenEmpty(waiting_job.group(), waiting_job.demand(),
                       NodeSet::kOpen))
      return;
    reservation.limits = {*std::ranges::find_if(
        reservation.limits,
        [&](const Limit& limit) { return limit.IsSameAs(*passed); })};
    reservation.start = timeline.Earliest(reservation.limits.front());
  } else {
    std::optional<Timeline::Booking> booking = timeline.Earliest(
        waiting_job.demand(), NodesToReserveAmong(waiting_job));
    if (!booking) return;
    reservation.start = booking->start;
    for (size_t rank = 0; rank < booking->placements.size(); ++rank)
      kept_[reservation.nodes.emplace_back(booking->placements[rank].node)] = {
          reservations_.size(), booking->spare[rank]};
  }
  reservations_.push_back(std::move(reservation));
}

std::vector<const Node*> Pass::NodesToReserveAmong(
    const WaitingJob& waiting_job) {
  std::vector<const Node*> unusual =
      NodesExposedTo(state_, what_if_, waiting_job, preemption_index_);
  std::ranges::copy(what_if_.nodes(), std::back_inserter(unusual));
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, waiting_job);
  // It takes over those whose reservation does not bind it.
  const auto is_open = [&](const Node& node) {
    const auto kept = kept_.find(&node);
    return !IsInAny(node, barred) &&
           (kept == kept_.end() ||
            !Precedes(reservations_[kept->second.reservation], waiting_job));
  };
  return availability_.Shortlist(state_, waiting_job.group(),
                                 waiting_job.demand(), std::move(unusual),
                                 is_open);
}

std::optional<Resources> Pass::AvailableFor(const WaitingJob& waiting_job,
                                            const Node& node) const {
  Resources resources = what_if_.FreeOn(node);
  return Restrict(waiting_job, Reserved::kRespect,
                  GroupsOwedToOthers(state_, waiting_job), node,
                  resources &= node.free)
             ? std::optional(resources)
             : std::nullopt;
}

const Reservation* Pass::ReservationBefore(
    const WaitingJob& waiting_job) const {
  Pass without = *this;
  without.reservations_.clear();
  without.kept_.clear();

  const std::vector<TaskPlacement> placements =
      without.DecideByReservationsMade(waiting_job).where.placements;
  const std::vector<JobId> holders =
      placements.empty() ? std::vector<JobId>()
                         : HoldersInTheWay(waiting_job, placements);
  for (const Reservation& reservation : reservations_) {
    if (reservation.holder.id == waiting_job.id) break;
    if (std::ranges::count(holders, reservation.holder.id) > 0 ||
        (!reservation.nodes.empty() &&
         WantSameNodes(reservation.holder, waiting_job) &&
         Precedes(reservation, waiting_job)))
      return &reservation;
  }
  return nullptr;
}

bool Pass::Binds(const Reservation& reservation,
                 const WaitingJob& waiting_job) const {
  if (reservation.holder.id == waiting_job.id) return false;
  const absl::Duration stay = MaxRunTime(*waiting_job.spec);
  const bool is_backfill =
      reservation.start == absl::InfiniteDuration()
          ? stay - waiting_job.spec->grace <= kBlindBackfill
          : state_.now.steady + stay <= reservation.start;
  return !is_backfill && Precedes(reservation, waiting_job);
}

bool Pass::Precedes(const Reservation& reservation,
                    const WaitingJob& waiting_job) const {
  const WaitingJob& holder = reservation.holder;
  const bool is_owed = IsWithinGuarantee(state_, what_if_, waiting_job);
  if (&state_.ShareOf(*holder.queue) != &state_.ShareOf(*waiting_job.queue))
    return !reservation.borrows || !is_owed;
  // A job that is wider than the guarantee must not keep its own queue from
  // that.
  const bool must_borrow =
      state_.guaranteed_milligpus > 0 &&
      holder.demand().Milligpus() > state_.GuaranteeOf(*holder.queue);
  return holder.spec->priority >= waiting_job.spec->priority &&
         !(must_borrow && is_owed);
}

bool Pass::Restrict(const WaitingJob& waiting_job, Reserved reserved,
                    std::span<const NodeGroup* const> barred, const Node& node,
                    Resources& resources) const {
  if (IsInAny(node, barred)) return false;
  if (reserved == Reserved::kUse) return true;
  if (const auto kept = kept_.find(&node);
      kept != kept_.end() &&
      Binds(reservations_[kept->second.reservation], waiting_job))
    resources &= kept->second.spare;
  return true;
}

Limit Pass::LessReserved(Limit limit, const WaitingJob& waiting_job) const {
  for (const Reservation& reservation : reservations_) {
    for (const Limit& kept : reservation.limits) {
      if (kept.IsSameAs(limit) && Binds(reservation, waiting_job))
        limit.cap -= kept.need;
    }
  }
  return limit;
}

Limits Pass::LimitsFor(const WaitingJob& waiting_job, Reserved reserved) const {
  Limits limits = LimitsOn(state_, waiting_job);
  for (Limit& limit : limits) {
    // Nobody is preempted to get under a count of jobs.
    if (reserved == Reserved::kRespect || limit.CountsJobs())
      limit = LessReserved(limit, waiting_job);
  }
  return limits;
}

std::optional<Limit> Pass::FirstPassed(const Limits& limits) const {
  for (const Limit& limit : limits) {
    if (std::max(limit.Used(), limit.WillBeUsed(what_if_)) + limit.need >
        limit.cap)
      return limit;
  }
  return std::nullopt;
}

std::vector<TaskPlacement> Pass::PlaceNow(const WaitingJob& waiting_job,
                                          Reserved reserved) const {
  const std::vector<const NodeGroup*> barred =
      GroupsOwedToOthers(state_, waiting_job);
  const auto view = [&](const Node& node) {
    Resources resources = what_if_.FreeOn(node);
    return Restrict(waiting_job, reserved, barred, node, resources &= node.free)
               ? std::optional(std::move(resources))
               : std::nullopt;
  };
  return Place(state_, waiting_job.group(), waiting_job.demand(), view, mix_,
               waiting_job.job == nullptr ? Preferences()
                                          : Preferences::Of(*waiting_job.job));
}

std::vector<JobId> Pass::HoldersInTheWay(
    const WaitingJob& waiting_job,
    std::span<const TaskPlacement> placements) const {
  std::vector<JobId> holders = waiting_job.yields_to;
  if (reservations_.empty()) return holders;
  const std::optional<Limit> passed =
      FirstPassed(LimitsFor(waiting_job, Reserved::kRespect));
  for (const Reservation& reservation : reservations_) {
    const bool takes_its_room =
        std::ranges::any_of(placements, [&](const TaskPlacement& placement) {
          const auto kept = kept_.find(placement.node);
          return kept != kept_.end() &&
                 &reservations_[kept->second.reservation] == &reservation &&
                 !kept->second.spare.Holds(placement.part);
        });
    if ((takes_its_room || (passed && Covers(reservation, *passed))) &&
        Binds(reservation, waiting_job) &&
        std::ranges::count(holders, reservation.holder.id) == 0)
      holders.push_back(reservation.holder.id);
  }
  return holders;
}

}  // namespace muster::scheduler
