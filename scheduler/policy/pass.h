#ifndef MUSTER_SCHEDULER_POLICY_PASS_H_
#define MUSTER_SCHEDULER_POLICY_PASS_H_

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/core/policy.h"
#include "scheduler/policy/limits.h"
#include "scheduler/policy/openings.h"
#include "scheduler/policy/placement.h"
#include "scheduler/policy/preemption.h"

namespace muster::scheduler {

// Where nobody knows when a reservation starts, a job this short may go first,
// and so delays it by no more than this.
inline constexpr absl::Duration kBlindBackfill = absl::Hours(1);

// What is kept for a job that cannot start yet, so that those behind it cannot
// starve it.
struct Reservation {
  Contender holder;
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
    Clearance where;  // Without victims, to start.
    std::vector<JobId> yields_to;
  };

  struct Claim {
    std::vector<JobId> leaving;
    std::vector<JobId> yields_to;
  };

  Pass(const ClusterState& state, const WorkloadMix& mix, Tenants& tenants,
       Openings& openings)
      : state_(state),
        mix_(mix),
        tenants_(tenants),
        openings_(openings),
        sketch_(state) {
    tenants.BeginPass(state);
  }

  // What could be done for the job, after all that were offered so far.
  Decision Decide(const Contender& contender);
  void Start(const Contender& contender, const Decision& decision,
             Policy::Actions& actions);
  void Clear(const Contender& contender, const Decision& decision,
             Policy::Actions& actions);
  // It gets a reservation, unless a job before it has one of the same thing.
  void Wait(const Contender& contender) { unreserved_.push_back(contender); }
  // That is dear, so it is put off until a later job could
  // start, or this is called. What follows needs it.
  void MakeReservations();

  // What is free on the node and kept for nobody else.
  std::optional<Room> RoomFor(const Contender& contender,
                              const Node& node) const;
  // The reservation that holds the job back, or that it is in line behind. It
  // may be null.
  const Reservation* ReservationBefore(const Contender& contender) const;
  // Whether it would pass a limit, with what is reserved of that.
  bool IsKeptFromLimit(const Contender& contender) const {
    return FirstPassed(LimitsFor(contender, MostOfReserved(contender)))
        .has_value();
  }

  const std::vector<Reservation>& reservations() const { return reservations_; }
  // The jobs for which room is being cleared.
  const std::map<JobId, Claim>& claims() const { return claims_; }
  const Sketch& sketch() const { return sketch_; }

 private:
  enum class Reserved : uint8_t { kRespect, kUse };
  struct Kept {
    size_t reservation = 0;
    Room spare;
  };

  static Reserved MostOfReserved(const Contender& contender) {
    return contender.spec->preemptible ? Reserved::kUse : Reserved::kRespect;
  }
  // Whether no job of its kind could start, whoever owns it and however short
  // it is.
  bool IsHopeless(const Contender& contender);
  Decision DecideByReservationsMade(const Contender& contender) const;
  void Reserve(const Contender& contender);
  std::vector<const Node*> NodesToReserveAmong(const Contender& contender);
  // Whether the holder has the better right, and whether the job could also
  // delay it.
  bool Precedes(const Reservation& reservation,
                const Contender& contender) const;
  bool Binds(const Reservation& reservation, const Contender& contender) const;
  // Cuts `room` down to what the job may take. False if it may not use the
  // node.
  bool Restrict(const Contender& contender, Reserved reserved,
                std::span<const NodeGroup* const> barred, const Node& node,
                Room& room) const;
  // The limit, with a cap that is lower by what is reserved of it.
  Limit LessReserved(Limit limit, const Contender& contender) const;
  Limits LimitsFor(const Contender& contender, Reserved reserved) const;
  std::optional<Limit> FirstPassed(const Limits& limits) const;
  std::vector<Spot> PlaceNow(const Contender& contender,
                             Reserved reserved) const;
  std::vector<JobId> HoldersInTheWay(const Contender& contender,
                                     std::span<const Spot> spots) const;

  const ClusterState& state_;
  const WorkloadMix& mix_;
  Tenants& tenants_;
  Openings& openings_;
  Sketch sketch_;
  std::map<JobId, Claim> claims_;
  std::vector<Contender> unreserved_;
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
