#ifndef MUSTER_SCHEDULER_POLICY_IDLE_ROOM_H_
#define MUSTER_SCHEDULER_POLICY_IDLE_ROOM_H_

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "scheduler/policy/pass.h"

namespace muster::scheduler {

// What a finished pass has neither given out nor kept for a waiting job, and so
// elastic jobs may grow into.
class IdleRoom {
 public:
  IdleRoom(const ClusterState& state, Pass& pass);

  // Where the job could run at this size instead, within its limits, or none.
  std::vector<TaskPlacement> Place(const Running& running,
                                   const Demand& size) const;
  // Keeps that place from the jobs that are asked about later.
  void Promise(const Running& running, const Demand& size,
               std::span<const TaskPlacement> placements);

 private:
  bool IsWithinLimits(const WaitingJob& more) const;
  bool IsOpen(const Node& node) const;

  const ClusterState& state_;
  const Pass& pass_;
  WhatIfState what_if_;
  absl::flat_hash_set<const Node*> reserved_;  // For look-ups only.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_IDLE_ROOM_H_
