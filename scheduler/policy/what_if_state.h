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

  void Release(const Running& running) { Move(running, -1); }
  // Undoes that.
  void Restore(const Running& running) { Move(running, 1); }
  void Take(const WaitingJob& waiting_job,
            std::span<const TaskPlacement> placements);

  bool IsReleased(const Running& running) const {
    return released_.contains(&running);
  }
  // What will be free.
  Resources FreeOn(const Node& node) const;
  // Those where that may not be what is free now, in no order.
  auto nodes() const { return std::views::keys(freed_); }
  // What will be added to the account; it may be less than nothing.
  Use ChangeOf(const Use& account) const;

 private:
  void Move(const Running& running, int sign);
  void Charge(const JobSpec& spec, const Queue& queue, const User& user,
              int64_t milligpus, int jobs);

  const ClusterState* state_;
  // For look-ups only: no decision may depend on their order.
  absl::flat_hash_set<const Running*> released_;
  absl::flat_hash_map<const Node*, Resources> freed_;
  absl::flat_hash_map<const Use*, Use> charged_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_WHAT_IF_STATE_H_
