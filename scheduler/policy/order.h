// Who goes next.

#ifndef MUSTER_SCHEDULER_POLICY_ORDER_H_
#define MUSTER_SCHEDULER_POLICY_ORDER_H_

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "scheduler/policy/service.h"
#include "scheduler/policy/waiting_lines.h"
#include "scheduler/policy/what_if_state.h"

namespace muster::scheduler {

// A waiting job's place: the least goes first, and the fields count in order.
struct Rank {
  enum class Urgency : uint8_t { kResized, kRoomIsCleared, kOverdue, kUsual };

  auto operator<=>(const Rank&) const = default;

  // A job that was resized takes back the room that was kept for it.
  bool must_find_room = true;
  bool has_its_guarantee = false;  // Its share does.
  int below_top_priority = 0;
  Urgency urgency = Urgency::kUsual;
  int level = 0;
  double owners_use = 0;
  JobId job = {};
};

// `what_if` has what was promised in this pass.
Rank RankOf(const ClusterState& state, const WhatIfState& what_if,
            const Line& line, const Line::Turn& turn, Rank::Urgency urgency);

// The jobs that go first for having waited too long: of each queue the longest
// waiter. If firm jobs are in its way, also the longest preemptible one without
// such.
struct Overdue {
  std::set<JobId> jobs;
  // When there may be another, by the steady clock.
  absl::Duration next_change = absl::InfiniteDuration();
};
using CatchUpDebts =
    std::map<std::string, CatchUpDebt, std::less<>>;  // By queue.

// `catching_up` are the running jobs that started as overdue ones; it drops
// those that no longer count.
Overdue FindOverdue(const ClusterState& state, const WaitingLines& lines,
                    std::set<JobId>& catching_up, CatchUpDebts& debts);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_POLICY_ORDER_H_
