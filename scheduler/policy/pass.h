#ifndef MUSTER_SCHEDULER_POLICY_PASS_H_
#define MUSTER_SCHEDULER_POLICY_PASS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "scheduler/core/node.h"
#include "scheduler/core/policy.h"
#include "scheduler/policy/availability_index.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/placement.h"
#include "scheduler/policy/preemption.h"

namespace muster::scheduler {

// Where nobody knows when a reservation starts, a job this short may go first,
// and so delays it by no more than this.
inline constexpr absl::Duration kBlindBackfill = absl::Hours(1);

// What is kept for a job that cannot start yet, so that those behind it cannot
// starve it.
struct Reservation {
  WaitingJob holder;
  bool borrows = false;
  // By the steady clock. Infinite if a job without a time limit is in the way.
  absl::Duration start;
  std::vector<const Node*> nodes;
  Limits limits;
};

// One scheduling pass. It is offered the waiting jobs in their order, and each
// starts, has room cleared for it, or waits. Afterwards it knows why.
class Pass {
 public:
  struct Decision {
    enum class Kind : uint8_t { kWait, kStart, kClear };

    Kind kind = Kind::kWait;
    PreemptionPlan where;  // Without victims, to start.
    std::vector<JobId> yields_to;
  };

  struct Claim {
    std::vector<JobId> leaving;
    std::vector<JobId> yields_to;
    std::vector<const Node*> nodes;
  };

  Pass(const ClusterState& state, const WorkloadMix& mix,
       PreemptionIndex& preemption_index, AvailabilityIndex& availability)
      : state_(state),
        mix_(mix),
        preemption_index_(preemption_index),
        availability_(availability),
        what_if_(state) {
    preemption_index.BeginPass(state);
    for (const JobId id : state.stopping) {
      if (const Running& running = state.running.at(id);
          running.attempt().IsResized())
        what_if_.KeepBase(running);
    }
  }

  // What could be done for the job, after all that were offered so far.
  Decision Decide(const WaitingJob& waiting_job);
  void Start(const WaitingJob& waiting_job, const Decision& decision,
             Policy::Actions& actions);
  void Clear(const WaitingJob& waiting_job, const Decision& decision,
             Policy::Actions& actions);
  // It gets a reservation, unless a job before it has one of the same thing.
  void Wait(const WaitingJob& waiting_job) {
    unreserved_.push_back(waiting_job);
  }
  // That is dear, so it is put off until a later job could
  // start, or this is called. What follows needs it.
  void MakeReservations();

  // What is free on the node and kept for nobody else.
  std::optional<Resources> AvailableFor(const WaitingJob& waiting_job,
                                        const Node& node) const;
  // The reservation that holds the job back, or that it is in line behind. It
  // may be null.
  const Reservation* ReservationBefore(const WaitingJob& waiting_job) const;
  // Whether it would pass a limit, with what is reserved of that.
  bool IsKeptFromLimit(const WaitingJob& waiting_job) const {
    return FirstPassed(LimitsFor(waiting_job, MostOfReserved(waiting_job)))
        .has_value();
  }

  const std::vector<Reservation>& reservations() const { return reservations_; }
  // The jobs for which room is being cleared.
  const std::map<JobId, Claim>& claims() const { return claims_; }
  const WhatIfState& what_if() const { return what_if_; }

 private:
  enum class Reserved : uint8_t { kRespect, kUse };
  struct Kept {
    size_t reservation = 0;
    Resources spare;
  };

  static Reserved MostOfReserved(const WaitingJob& waiting_job) {
    return waiting_job.spec->preemptible ? Reserved::kUse : Reserved::kRespect;
  }
  // Whether no job of its kind could start, whoever owns it and however short
  // it is.
  bool IsHopeless(const WaitingJob& waiting_job);
  Decision DecideByReservationsMade(const WaitingJob& waiting_job) const;
  void Reserve(const WaitingJob& waiting_job);
  std::vector<const Node*> NodesToReserveAmong(const WaitingJob& waiting_job);
  // Whether the holder has the better right, and whether the job could also
  // delay it.
  bool Precedes(const Reservation& reservation,
                const WaitingJob& waiting_job) const;
  bool Binds(const Reservation& reservation,
             const WaitingJob& waiting_job) const;
  // Cuts `resources` down to what the job may take. False if it may not use the
  // node.
  bool Restrict(const WaitingJob& waiting_job, Reserved reserved,
                std::span<const NodeGroup* const> barred, const Node& node,
                Resources& resources) const;
  // The limit, with a cap that is lower by what is reserved of it.
  Limit LessReserved(Limit limit, const WaitingJob& waiting_job) const;
  Limits LimitsFor(const WaitingJob& waiting_job, Reserved reserved) const;
  std::optional<Limit> FirstPassed(const Limits& limits) const;
  std::vector<TaskPlacement> PlaceNow(const WaitingJob& waiting_job,
                                      Reserved reserved) const;
  std::vector<JobId> HoldersInTheWay(
      const WaitingJob& waiting_job,
      std::span<const TaskPlacement> placements) const;

  const ClusterState& state_;
  const WorkloadMix& mix_;
  PreemptionIndex& preemption_index_;
  AvailabilityIndex& availability_;
  WhatIfState what_if_;
  std::map<JobId, Claim> claims_;
  std::vector<WaitingJob> unreserved_;
  std::vector<Reservation> reservations_;
  absl::flat_hash_map<const Node*, Kept> kept_;
  // Since the last start or claim, by queue, demand, priority, preemptibility
  // and level. Unset at a kind's first job.
  std::map<std::tuple<std::string_view, Demand, int, bool, int>,
           std::optional<bool>>
      hopeless_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_PASS_H_
