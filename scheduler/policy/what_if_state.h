#ifndef MUSTER_SCHEDULER_POLICY_WHAT_IF_STATE_H_
#define MUSTER_SCHEDULER_POLICY_WHAT_IF_STATE_H_

#include <ranges>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/policy/fit.h"
#include "scheduler/policy/waiting_job.h"

namespace muster::scheduler {

// The cluster as it will be once some jobs have left and others have taken
// their place. It keeps only the differences, so the state may move on under
// it.
class WhatIfState {
 public:
  explicit WhatIfState(const ClusterState& state) : state_(&state) {}

  void Release(const Portion& portion) {
    if (released_.insert(portion).second) Move(portion, -1);
  }
  // Undoes that.
  void Restore(const Portion& portion) {
    if (released_.erase(portion) > 0) Move(portion, 1);
  }
  // For a job that is being resized: it will need again what its tasks that
  // have exited held, less what was extra.
  void KeepBase(const Running& running);
  void Take(const WaitingJob& waiting_job,
            std::span<const TaskPlacement> placements);

  bool IsReleased(const Portion& portion) const {
    return released_.contains(portion);
  }
  // What will be free.
  Resources FreeOn(const Node& node) const;
  // Those where that may not be what is free now, in no order.
  auto nodes() const { return std::views::keys(freed_); }
  // What will be added to the account; it may be less than nothing.
  Use ChangeOf(const Use& account) const;

 private:
  void Move(const Portion& portion, int sign);
  void Charge(const Queue& queue, const User& user, const Use& more);

  const ClusterState* state_;
  // For look-ups only: no decision may depend on their order.
  absl::flat_hash_set<Portion> released_;
  absl::flat_hash_map<const Node*, Resources> freed_;
  absl::flat_hash_map<const Use*, Use> charged_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_WHAT_IF_STATE_H_
